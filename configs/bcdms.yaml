# Real F2 measurements on protons and deuterons, with 14 correlated systematics.
# bcdms.csv: the BCDMS collaboration, Phys. Lett. B223 (1989) 485 and B237 (1990) 592, at
# x >= 0.275 and 35 <= Q2 <= 60 GeV2, with the uncertainty breakdown of the nnpdf-data package.
name: bcdms
model:
  pdfs:
    xu: Nu * x^a * (1 - x)^bu
    xd: Nd * x^a * (1 - x)^bd
  observables:
    F2p: (Q2/45)^(g*x) * (4*xu + xd) / 9
    F2d: (Q2/45)^(g*x) * 5 * (xu + xd) / 18
  parameters:
    Nu: {range: [0, 20]}
    a: {range: [0, 2]}
    bu: {range: [0, 10]}
    Nd: {range: [0, 20]}
    bd: {range: [0, 10]}
    g: {range: [-1, 1]}
data:
  sets: [bcdms.csv]
methods:
  hessian: {}
  replicas: {replicas: 1000}
  replicas_cv: {method: replicas, replicas: 1000, partition_fraction: 0.6}
