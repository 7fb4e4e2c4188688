# What a planned experiment would add to the BCDMS data: the fit before and after.
# planned.csv has errors and no values, so it gets pseudodata from the fit to bcdms.csv.
# bcdms.csv: the BCDMS collaboration, Phys. Lett. B223 (1989) 485 and B237 (1990) 592, with the
# uncertainty breakdown of the nnpdf-data package.
name: impact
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
  sets: [bcdms.csv, planned.csv]
derived:
  d_over_u: xd / xu
  u_with_d: {correlation: [xu, xd]}
methods:
  before: {method: hessian, likelihood: {kind: subset, without: planned}}
  after: {method: hessian}
