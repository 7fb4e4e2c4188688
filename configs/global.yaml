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
    xuv: Auv * x^auv * (1 - x)^buv * (1 + uv1 * T1 + uv2 * T2 + uv3 * T3 + uv4 * T4)
    xdv: Adv * x^adv * (1 - x)^bdv * (1 + dv1 * T1 + dv2 * T2 + dv3 * T3 + dv4 * T4)
    xubar: Aubar * x^aubar * (1 - x)^bubar * (1 + ubar1 * T1 + ubar2 * T2 + ubar3 * T3 + ubar4 * T4)
    xdbar: Adbar * x^adbar * (1 - x)^bdbar * (1 + dbar1 * T1 + dbar2 * T2 + dbar3 * T3 + dbar4 * T4)
    xs: As * x^as * (1 - x)^bs * (1 + s1 * T1 + s2 * T2)
    xg: Ag * x^ag * (1 - x)^bg * (1 + g1 * T1 + g2 * T2 + g3 * T3 + g4 * T4)
    xc: Ac * x^ac * (1 - x)^bc * (1 + c1 * T1)
  sum_rules: {uv: Auv, dv: Adv, momentum: Ag}
  parameters:
    auv: {start: 0.7}
    buv: {start: 3.5}
    uv1: {start: 0}
    uv2: {start: 0}
    uv3: {start: 0}
    uv4: {start: 0}
    adv: {start: 0.7}
    bdv: {start: 4}
    dv1: {start: 0}
    dv2: {start: 0}
    dv3: {start: 0}
    dv4: {start: 0}
    Aubar: {start: 0.15}
    aubar: {start: -0.15}
    bubar: {start: 7}
    ubar1: {start: 0}
    ubar2: {start: 0}
    ubar3: {start: 0}
    ubar4: {start: 0}
    Adbar: {start: 0.15}
    adbar: {start: -0.15}
    bdbar: {start: 7}
    dbar1: {start: 0}
    dbar2: {start: 0}
    dbar3: {start: 0}
    dbar4: {start: 0}
    As: {start: 0.08}
    as: {start: -0.15}
    bs: {start: 7}
    s1: {start: 0}
    s2: {start: 0}
    ag: {start: 0}
    bg: {start: 5}
    g1: {start: 0}
    g2: {start: 0}
    g3: {start: 0}
    g4: {start: 0}
    Ac: {start: 0.005}
    ac: {start: 0}
    bc: {start: 5}
    c1: {start: 0}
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
methods:
  hessian: {}
