# A global fit at NNLO: 2845 points of DIS, Drell-Yan, W, Z, top and dijet data.
# Needs the qcd extra, and tables: --set theory.tables=FOLDER. See docs/global.md.
# Data: 48 sets of NNPDF4.0, Eur. Phys. J. C82 (2022) 428, with its cuts, from nnpdf-data.
name: global
theory: {order: NNLO, Q2_0: 2.7225, alpha_s: 0.118, alpha_s_Q2: 8317.44, mc: 1.51, mb: 4.92}
model:
  # A series can mimic a change in the power of 1 - x, so those powers are fixed.
  pdfs:
    t: 1 - 2 * sqrt(x)
    xuv: x^av * (1 - x)^4 * (Auv + chebyshev(uv, t))
    xdv: x^av * (1 - x)^8 * (Adv + chebyshev(dv, t))
    xubar: x^asea * (1 - x)^8 * chebyshev(ubar, t)
    xdbar: x^asea * (1 - x)^8 * chebyshev(dbar, t)
    xs: x^asea * (1 - x)^8 * chebyshev(s, t)
    xg: x^ag * (1 - x)^10 * (Ag + chebyshev(g, t))
    xc: (1 - x)^5 * chebyshev(c, t)
  sum_rules: {uv: Auv, dv: Adv, momentum: Ag}
  parameters:
    asea: {range: [-0.5, 0.5], start: -0.0475}
    ag: {range: [-0.5, 1.5], start: 0.41}
    av: {range: [0.3, 2], start: 0.986}
    uv: {orders: [1, 4], range: [-50, 50], start: [0.558, 7.03, 1.35, 1.51]}
    dv: {orders: [1, 4], range: [-500, 500], start: [-122.0, 85.9, -31.3, 12.9]}
    ubar: {orders: [0, 5], range: [-20, 20], start: [-1.21, 2.67, -1.86, 1.09, -0.392, 0.117]}
    dbar: {orders: [0, 4], range: [-20, 20], start: [-0.277, 0.958, -0.719, 0.294, -0.0409]}
    s: {orders: [0, 2], range: [-5, 5], start: [0.31, -0.187, 0.13]}
    g: {orders: [1, 4], range: [-2000, 2000], start: [-336.0, 235.0, -98.0, 31.1]}
    c: {orders: [0, 1], range: [-1, 1], start: [-0.0039, 0.0068]}
data:
  sets:
    - nnpdf: NMC_NC_NOTFIXED_EM-F2
      variant: legacy_dw
      cuts: &dis [Q2 > 3.49, Q2 * (1 - x) / x > 12.5]
    - {nnpdf: NMC_NC_NOTFIXED_P_EM-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: SLAC_NC_NOTFIXED_P_EM-F2, variant: legacy_dw, cuts: *dis}
    - {nnpdf: SLAC_NC_NOTFIXED_D_EM-F2, variant: legacy_dw, cuts: *dis}
    - {nnpdf: BCDMS_NC_NOTFIXED_P_EM-F2, variant: legacy_dw, cuts: *dis}
    - {nnpdf: BCDMS_NC_NOTFIXED_D_EM-F2, variant: legacy_dw, cuts: *dis}
    - {nnpdf: NUTEV_CC_NOTFIXED_FE_NU-SIGMARED, variant: legacy_dw, factors: MAS, cuts: *dis}
    - {nnpdf: NUTEV_CC_NOTFIXED_FE_NB-SIGMARED, variant: legacy_dw, factors: MAS, cuts: *dis}
    - {nnpdf: HERA_NC_318GEV_EM-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: HERA_NC_225GEV_EP-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: HERA_NC_251GEV_EP-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: HERA_NC_300GEV_EP-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: HERA_NC_318GEV_EP-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: HERA_CC_318GEV_EM-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: HERA_CC_318GEV_EP-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: HERA_NC_318GEV_EAVG_CHARM-SIGMARED, variant: legacy, cuts: Q2 > 8}
    - {nnpdf: HERA_NC_318GEV_EAVG_BOTTOM-SIGMARED, variant: legacy, cuts: *dis}
    - {nnpdf: DYE866_Z0_800GEV_DW_RATIO_PDXSECRATIO, variant: legacy, factors: QCD}
    - nnpdf: DYE866_Z0_800GEV_PXSEC
      variant: legacy
      factors: QCD
      cuts: &drell_yan [M2 / sqrts^2 <= 0.08, abs(y) <= 0.663 * log(sqrts / sqrt(M2))]
    - {nnpdf: DYE605_Z0_38P8GEV_DW_PXSEC, variant: legacy, factors: QCD, cuts: *drell_yan}
    - {nnpdf: DYE906_Z0_120GEV_DW_PDXSECRATIO, variant: legacy, factors: [QCD, ACC]}
    - {nnpdf: CDF_Z0_1P96TEV_ZRAP, variant: legacy, factors: QCD}
    - {nnpdf: D0_Z0_1P96TEV_ZRAP, variant: legacy, factors: QCD}
    - {nnpdf: ATLAS_WPWM_7TEV_36PB_ETA, variant: legacy, factors: QCD}
    - {nnpdf: ATLAS_Z0_7TEV_36PB_ETA, variant: legacy, factors: QCD}
    - {nnpdf: ATLAS_Z0_7TEV_49FB_HIMASS, variant: legacy, factors: QCD, cuts: m_ll < 210}
    - {nnpdf: ATLAS_WPWM_7TEV_46FB_CC-ETA, variant: legacy, factors: QCD}
    - {nnpdf: ATLAS_Z0_7TEV_46FB_CC-Y, variant: legacy, factors: QCD}
    - {nnpdf: ATLAS_Z0_8TEV_LOWMASS_M-Y, variant: legacy, factors: QCD, cuts: row < 60}
    - {nnpdf: ATLAS_Z0_13TEV_TOT, variant: legacy, factors: [QCD, NRM]}
    - {nnpdf: ATLAS_WPWM_13TEV_TOT, variant: legacy, factors: [QCD, NRM]}
    - {nnpdf: ATLAS_TTBAR_7TEV_TOT_X-SEC, variant: legacy, factors: QCD}
    - {nnpdf: ATLAS_TTBAR_8TEV_TOT_X-SEC, variant: legacy, factors: QCD}
    - {nnpdf: ATLAS_TTBAR_13TEV_TOT_X-SEC, variant: legacy, factors: QCD}
    - {nnpdf: ATLAS_SINGLETOP_7TEV_TCHANNEL-XSEC, variant: legacy, factors: QCD}
    - {nnpdf: CMS_WPWM_7TEV_ELECTRON_ASY, factors: QCD}
    - {nnpdf: CMS_WPWM_8TEV_MUON_Y, variant: legacy, factors: QCD}
    - {nnpdf: CMS_2JET_7TEV_M12-Y, variant: legacy, factors: QCD}
    - {nnpdf: CMS_TTBAR_8TEV_TOT_X-SEC, variant: legacy, factors: QCD}
    - {nnpdf: CMS_TTBAR_13TEV_TOT_X-SEC, variant: legacy, factors: QCD}
    - {nnpdf: CMS_SINGLETOP_7TEV_TCHANNEL-XSEC, variant: legacy, factors: QCD}
    - {nnpdf: LHCB_Z0_7TEV_DIELECTRON_Y, factors: QCD}
    - {nnpdf: LHCB_Z0_8TEV_DIELECTRON_Y, factors: QCD}
    - {nnpdf: LHCB_WPWM_7TEV_MUON_Y, factors: [QCD, NRM], cuts: y > 2.25}
    - {nnpdf: LHCB_Z0_7TEV_MUON_Y, factors: [QCD, NRM], cuts: y > 2.25}
    - {nnpdf: LHCB_WPWM_8TEV_MUON_Y, factors: [QCD, NRM], cuts: y > 2.25}
    - {nnpdf: LHCB_Z0_8TEV_MUON_Y, factors: [QCD, NRM], cuts: y > 2.25}
    - {nnpdf: LHCB_Z0_13TEV_DIELECTRON-Y, factors: QCD, cuts: y > 2.25}
bands: {x: [1e-4, 0.7], Q2: [10000], M: [20, 3000], points: {M: 10}}
derived:
  Lgg: {luminosity: gg, sqrt_s: 13000}
search: {starts: 8}
methods:
  hessian: {}
  replicas: {replicas: 100}
