# Figs. 4 and 5 of arXiv:2206.10782: networks with and without cross validation.
name: figure5
derived: {smooth1: 4*q1 + q2, smooth2: q1 + 4*q2}  # the cross sections between the points
bands: {points: 81}
methods:
  without_cv:
    method: network
    replicas: 200
    fit: observables
    preprocessing: false
    partition_fraction: 1
    epochs: 20000
  with_cv:
    method: network
    replicas: 200
    fit: observables
    preprocessing: false
    partition_fraction: 0.4
sweep:
  data.toy.points: [10, 50]  # the paper does not say how many
