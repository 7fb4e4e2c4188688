# HERA with the proton and deuteron F2 of BCDMS, NMC and SLAC, which pin down large x.
# Data: H1 and ZEUS, Eur. Phys. J. C75 (2015) 580, from the nnpdf-data package.
# BCDMS: Phys. Lett. B223 (1989) 485 and B237 (1990) 592. NMC: Nucl. Phys. B487 (1997) 3.
# SLAC: Whitlow et al., Phys. Lett. B282 (1992) 475.
# Needs the qcd extra. Quarks are massless here: see docs/qcd.md.
name: hera_fixed_target
theory: {order: NLO, Q2_0: 1.9, alpha_s: 0.118, mc: 1.43, mb: 4.5}
model:  # xg and xuv differ from hera.yaml, whose forms end on a bound with these data
  pdfs:
    xg: Ag * x^Bg * (1 - x)^Cg * (1 + Dg * x)
    xuv: Auv * x^Buv * (1 - x)^Cuv * (1 + Duv * x)
    xdv: Adv * x^Bdv * (1 - x)^Cdv
    xubar: 0.6 * ADbar * x^BDbar * (1 - x)^CUbar * (1 + DUbar * x)
    xDbar: ADbar * x^BDbar * (1 - x)^CDbar
    xdbar: 0.6 * xDbar
    xs: 0.4 * xDbar
  sum_rules: {uv: Auv, dv: Adv, momentum: Ag}
  parameters:
    Bg: {range: [-0.6, 1]}
    Cg: {range: [1, 25]}
    Dg: {range: [-5, 100]}
    Buv: {range: [0.2, 1.5]}
    Cuv: {range: [1, 10]}
    Duv: {range: [-2, 40]}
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
    - BCDMS_NC_NOTFIXED_P_EM-F2
    - BCDMS_NC_NOTFIXED_D_EM-F2
    - NMC_NC_NOTFIXED_EM-F2
    - SLAC_NC_NOTFIXED_P_EM-F2
    - SLAC_NC_NOTFIXED_D_EM-F2
  cuts:
    - Q2 >= 3.5
    - Q2 * (1 - x) / x + 0.88 >= 12.5  # W2: the theory has no target-mass or higher-twist terms
bands: {x: [1e-4, 0.7], Q2: [10, 10000]}
methods:
  hessian: {}
  replicas: {replicas: 200}
