# Fig. 8 of arXiv:2206.10782: networks beside parametric replicas on one data set.
name: figure8
data:
  toy: {points: 50}
methods:
  replicas: {replicas: 10000}
  network: {replicas: 400, partition_fraction: 0.6, fit: observables, preprocessing: false}
  network_preprocessed:
    {method: network, replicas: 400, partition_fraction: 0.6, fit: pdfs, preprocessing: true}
