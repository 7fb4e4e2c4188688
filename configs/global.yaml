# A global fit at NNLO: 2845 points of DIS, Drell-Yan, W, Z, top and dijet data.
# Needs the qcd extra, and tables: --set theory.tables=FOLDER. See docs/global.md.
# Data: 48 sets of NNPDF4.0, Eur. Phys. J. C82 (2022) 428, with its cuts, from nnpdf-data.
name: global
theory: {order: NNLO, Q2_0: 2.7225, alpha_s: 0.118, alpha_s_Q2: 8317.44, mc: 1.51, mb: 4.92}
model:
  pdfs:
    T1: 1 - 2 * sqrt(x)
    T2: 2 * T1^2 - 1
    T3: 2 * T1 * T2 - T1
    T4: 2 * T1 * T3 - T2
    T5: 2 * T1 * T4 - T3
    xuv: x^av * (1 - x)^4 * (Auv + uv_1 * T1 + uv_2 * T2 + uv_3 * T3 + uv_4 * T4)
    xdv: x^av * (1 - x)^8 * (Adv + dv_1 * T1 + dv_2 * T2 + dv_3 * T3 + dv_4 * T4)
    xubar: x^asea * (1 - x)^8 * (ubar_0 + ubar_1 * T1 + ubar_2 * T2 + ubar_3 * T3 + ubar_4 * T4 + ubar_5 * T5)
    xdbar: x^asea * (1 - x)^8 * (dbar_0 + dbar_1 * T1 + dbar_2 * T2 + dbar_3 * T3 + dbar_4 * T4)
    xs: x^asea * (1 - x)^8 * (s_0 + s_1 * T1 + s_2 * T2)
    xg: x^ag * (1 - x)^10 * (Ag + g_1 * T1 + g_2 * T2 + g_3 * T3 + g_4 * T4)
    xc: (1 - x)^5 * (c_0 + c_1 * T1)
  sum_rules: {uv: Auv, dv: Adv, momentum: Ag}
  parameters:
    asea: {range: [-0.5, 0.5], start: -0.0475}
    ag: {range: [-0.5, 1.5], start: 0.41}
    av: {range: [0.3, 2], start: 0.986}
    uv_1: {range: [-50, 50], start: 0.558}
    uv_2: {range: [-50, 50], start: 7.03}
    uv_3: {range: [-50, 50], start: 1.35}
    uv_4: {range: [-50, 50], start: 1.51}
    dv_1: {range: [-500, 500], start: -122.0}
    dv_2: {range: [-500, 500], start: 85.9}
    dv_3: {range: [-500, 500], start: -31.3}
    dv_4: {range: [-500, 500], start: 12.9}
    ubar_0: {range: [-20, 20], start: -1.21}
    ubar_1: {range: [-20, 20], start: 2.67}
    ubar_2: {range: [-20, 20], start: -1.86}
    ubar_3: {range: [-20, 20], start: 1.09}
    ubar_4: {range: [-20, 20], start: -0.392}
    ubar_5: {range: [-20, 20], start: 0.117}
    dbar_0: {range: [-20, 20], start: -0.277}
    dbar_1: {range: [-20, 20], start: 0.958}
    dbar_2: {range: [-20, 20], start: -0.719}
    dbar_3: {range: [-20, 20], start: 0.294}
    dbar_4: {range: [-20, 20], start: -0.0409}
    s_0: {range: [-5, 5], start: 0.31}
    s_1: {range: [-5, 5], start: -0.187}
    s_2: {range: [-5, 5], start: 0.13}
    g_1: {range: [-2000, 2000], start: -336.0}
    g_2: {range: [-2000, 2000], start: 235.0}
    g_3: {range: [-2000, 2000], start: -98.0}
    g_4: {range: [-2000, 2000], start: 31.1}
    c_0: {range: [-1, 1], start: -0.0039}
    c_1: {range: [-1, 1], start: 0.0068}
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
bands: {x: [1e-4, 0.7], Q2: [10000]}
search: {starts: 8}
methods:
  hessian: {}
  replicas: {replicas: 100}
