# What HERA's charged-current data do to a published set: as it is, profiled and reweighted.
# Needs the qcd extra, and the set: put it on LHAPDF_DATA_PATH, or --set model.lhapdf=PATH.
# Data: H1 and ZEUS, Eur. Phys. J. C75 (2015) 580, from the nnpdf-data package.
name: published
model: {lhapdf: CJ15nlo_mod}
data:
  sets: [HERA_CC_318GEV_EP-SIGMARED, HERA_CC_318GEV_EM-SIGMARED]
bands: {x: [1e-3, 0.7], Q2: [10000]}
derived:
  d_over_u: xd / xu
  Lgg: {luminosity: gg, sqrt_s: 13600}
  d_with_data: {correlation: [xdv, sigma_cc_ep]}
methods:
  published: {}
  hessian: {}
  reweighting: {}
