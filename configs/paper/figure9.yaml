# Fig. 9 of arXiv:2206.10782: how often each method's band holds the truth.
name: figure9
data:
  toy: {points: 50}
methods:
  replicas: {replicas: 100}
  replicas_cv: {method: replicas, replicas: 100, partition_fraction: 0.6}
  network_f0.2:
    method: network
    replicas: 100
    partition_fraction: 0.2
    fit: observables
    preprocessing: false
  network_f0.6:
    method: network
    replicas: 100
    partition_fraction: 0.6
    fit: observables
    preprocessing: false
  network_preprocessed:
    {method: network, replicas: 100, partition_fraction: 0.6, fit: pdfs, preprocessing: true}
