# Fig. 6 of arXiv:2206.10782: a network's band against the partition fraction.
name: figure6
data:
  toy: {points: 50}
methods:
  network: {replicas: 400, fit: observables, preprocessing: false}
sweep:
  methods.network.partition_fraction: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
