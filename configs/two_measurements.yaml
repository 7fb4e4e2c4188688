# Two measurements of one number that disagree, as in N. Sato's DIS 2018 talk.
# The joint error ignores their distance; the disjoint one includes it.
name: two_measurements
model:
  observables:
    measured: m
  parameters:
    m: {range: [-50, 80]}
data:
  sets: [two_measurements.csv]
methods:
  joint: {method: hessian}
  disjoint: {method: hessian, likelihood: {kind: disjoint, rivals: [[A], [B]]}}
  disjoint_replicas: {method: replicas, likelihood: {kind: disjoint, rivals: [[A], [B]]}}
  empirical_bayes: {method: hessian, likelihood: empirical_bayes}
  student_t: {method: metropolis, likelihood: student_t}
scans: {}
