# For `pdfunc coverage`: HERA's kinematics and errors, with each trial's truth from the priors.
# Data: H1 and ZEUS, Eur. Phys. J. C75 (2015) 580, from the nnpdf-data package.
# Needs the qcd extra. Quarks are massless here: see docs/qcd.md.
name: hera_prior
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
    # The priors are about twice as wide as the posterior of hera.yaml.
    Bg: {range: [-0.6, 1], prior: {normal: [0, 0.2]}}
    Cg: {range: [1, 25], prior: {normal: [9, 2]}}
    Agp: {range: [0, 15], prior: {normal: [1.4, 1]}}
    Bgp: {range: [-0.6, 0], prior: {normal: [-0.2, 0.1]}}
    Buv: {range: [0.2, 1.5], prior: {normal: [0.7, 0.06]}}
    Cuv: {range: [1, 10], prior: {normal: [4.9, 0.2]}}
    Euv: {range: [-1, 40], prior: {normal: [14, 4]}}
    Bdv: {range: [0.2, 2], prior: {normal: [0.85, 0.15]}}
    Cdv: {range: [1, 12], prior: {normal: [4.4, 0.8]}}
    CUbar: {range: [1, 20], prior: {normal: [8, 2]}}
    DUbar: {range: [-5, 60], prior: {normal: [17, 8]}}
    ADbar: {range: [0.01, 0.5], prior: {normal: [0.115, 0.015]}}
    BDbar: {range: [-0.5, 0.2], prior: {normal: [-0.22, 0.02]}}
    CDbar: {range: [0.5, 25], prior: {normal: [4, 2]}}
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
bands: {x: [1e-4, 0.6], points: 25}
search: {starts: 16}
closure: {truths: prior}
methods:
  hmc: {}
