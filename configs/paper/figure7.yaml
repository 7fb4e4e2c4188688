# Fig. 7 of arXiv:2206.10782: the partition fraction's effect as the data grow.
name: figure7
methods:
  network: {replicas: 96, fit: observables, preprocessing: false}
sweep:
  data.toy.points: [50, 100, 200, 500]
  methods.network.partition_fraction: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
