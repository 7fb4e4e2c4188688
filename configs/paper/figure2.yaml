# Figs. 1 and 2 of arXiv:2206.10782: four methods on one toy data set.
name: figure2
data:
  toy: {points: 10}
derived: {smooth1: 4*q1 + q2, smooth2: q1 + 4*q2}  # the cross sections between the points
bands: {points: 81}
methods:
  replicas: {replicas: 100000}
  hmc: {draws: 10000}
  nested: {live_points: 1000}
  hessian: {tolerance: posterior, step: full}
  hessian_t1: {method: hessian, tolerance: 1, step: full}
