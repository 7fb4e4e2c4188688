# Fig. 3 of arXiv:2206.10782: a network that is left to overfit one data set.
name: figure3
data:
  toy: {points: 10}
derived: {smooth1: 4*q1 + q2, smooth2: q1 + 4*q2}  # the cross sections between the points
bands: {points: 81}
methods:
  network:
    fit: observables
    preprocessing: false
    partition_fraction: 1
    epochs: 100000
    noise: false
    replicas: 2
