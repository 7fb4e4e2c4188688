# The data of global.yaml, fitted without assuming a form: a Gaussian process for each flavour.
# Needs the qcd extra, and tables: --set theory.tables=FOLDER. See docs/choosing.md.
# Data: 48 sets of NNPDF4.0, Eur. Phys. J. C82 (2022) 428, with its cuts, from nnpdf-data.
name: global_flexible
theory: {order: NNLO, Q2_0: 2.7225, alpha_s: 0.118, alpha_s_Q2: 8317.44, mc: 1.51, mb: 4.92}
model:
  # The number before each process is the flavour's natural size. No amplitude may fall below
  # that, since a band that the evidence alone has narrowed misses the truth too often.
  pdfs:
    xg: x^-0.1 * (1 - x)^4 * (Ag + 1.5 * g)
    xuv: x^0.4 * (1 - x)^3 * (Auv + 2.5 * uv)
    xdv: x^0.4 * (1 - x)^4 * (Adv + 1.6 * dv)
    xubar: x^-0.15 * (1 - x)^6 * (Aubar + 0.15 * ubar)
    xdbar: x^-0.15 * (1 - x)^6 * (Adbar + 0.15 * dbar)
    xs: x^-0.15 * (1 - x)^6 * (As + 0.1 * s)
    xsv: x^0.4 * (1 - x)^6 * (Asv + 0.063 * sv)
    xc: x^-0.1 * (1 - x)^5 * (Ac + 0.02 * c)
  processes:
    g: &process {kernel: matern52, length: 2.5, terms: 22, amplitude: [1, 10]}
    uv: *process
    dv: *process
    ubar: *process
    dbar: *process
    s: *process
    sv: *process
    c: *process
  sum_rules: {uv: Auv, dv: Adv, sv: Asv, momentum: Ag}
  parameters:
    Aubar: &norm {start: 0.15, prior: {normal: [0, 10]}}
    Adbar: *norm
    As: *norm
    Ac: {prior: {normal: [0, 10]}}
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
bands: {x: [1e-3, 0.6]}
search: {starts: 1}
methods:
  process: {method: hessian, curvature: gauss_newton}
