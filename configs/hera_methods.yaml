# Every method on the HERA data, side by side.
# Data: H1 and ZEUS, Eur. Phys. J. C75 (2015) 580, from the nnpdf-data package.
# Needs the qcd extra. Quarks are massless here: see docs/qcd.md.
name: hera_methods
theory: {order: NLO, Q2_0: 1.9, alpha_s: 0.118, mc: 1.43, mb: 4.5}
model:
  pdfs:
    xg: Ag * x^Bg * (1 - x)^Cg - Agp * x^Bgp * (1 - x)^25
    xuv: Auv * x^Buv * (1 - x)^Cuv * (1 + Euv * x^2)
    xdv: Adv * x^Bdv * (1 - x)^Cdv
    xubar: 0.6 * ADbar * x^BDbar * (1 - x)^CUbar * (1 + DUbar * x)
    xDbar: ADbar * x^BDbar * (1 - x)^CDbar
    xdbar: 0.6 * xDbar
    xs: 0.4 * xDbar
  sum_rules: {uv: Auv, dv: Adv, momentum: Ag}
  parameters:
    # The ranges make Agp's term a subtraction at small x. Below Bg = Bgp = -0.6 the two gluon
    # terms grow huge and cancel, with a lower chi2 (1387.2): see docs/qcd.md.
    Bg: {range: [-0.6, 1]}
    Cg: {range: [1, 25]}
    Agp: {range: [0, 15]}
    Bgp: {range: [-0.6, 0]}
    Buv: {range: [0.2, 1.5]}
    Cuv: {range: [1, 10]}
    Euv: {range: [-1, 40]}
    Bdv: {range: [0.2, 2]}
    Cdv: {range: [1, 12]}
    CUbar: {range: [1, 20]}
    DUbar: {range: [-5, 60]}
    ADbar: {range: [0.01, 0.5]}
    BDbar: {range: [-0.5, 0.2]}
    CDbar: {range: [0.5, 25]}
data:
  sets:
    - HERA_NC_318GEV_EP-SIGMARED
    - HERA_NC_300GEV_EP-SIGMARED
    - HERA_NC_251GEV_EP-SIGMARED
    - HERA_NC_225GEV_EP-SIGMARED
    - HERA_NC_318GEV_EM-SIGMARED
    - HERA_CC_318GEV_EP-SIGMARED
    - HERA_CC_318GEV_EM-SIGMARED
  cuts: Q2 >= 3.5
bands: {x: [1e-4, 0.7], Q2: [10, 10000]}
methods:
  hessian: {}
  hessian_posterior: {method: hessian, tolerance: posterior}
  hessian_delta_chi2: {method: hessian, tolerance: {delta_chi2: 1}}
  hessian_dynamic: {method: hessian, tolerance: dynamic}
  hessian_data_fraction: {method: hessian, tolerance: {data_fraction: 0.68}}
  replicas: {replicas: 1000}
  replicas_cv: {method: replicas, replicas: 1000, partition_fraction: 0.6}
  hmc: {}
  nested: {live_points: 200}
  network: {}
