# What widens a band: the network, the split of the data, or the stopping.
# Run it with `pdfunc coverage`.
name: inflation
data:
  toy: {points: 50}
methods:
  replicas: &parametric {method: replicas, replicas: 48, partition_fraction: 1}
  replicas_split: {<<: *parametric, partition_fraction: 0.6, early_stopping: false}
  replicas_cv: {<<: *parametric, partition_fraction: 0.6}
  network: &network
    method: network
    replicas: 48
    partition_fraction: 1
    fit: observables
    preprocessing: false
  network_split: {<<: *network, partition_fraction: 0.6, early_stopping: false}
  network_cv: {<<: *network, partition_fraction: 0.6}
  dynamic: {method: hessian, tolerance: dynamic}
  data_fraction: {method: hessian, tolerance: {data_fraction: 0.68}}
