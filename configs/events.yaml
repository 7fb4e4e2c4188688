# The toy of N. Sato's DIS 2018 talk: events counted in bins.
name: events
model:
  pdfs:
    f: N * x^a * (1 - x)^b
  parameters:
    N: {range: [0, 10], truth: 1}
    a: {range: [0, 3], truth: 0.5}
    b: {range: [0, 10], truth: 3}
data:
  events: {count: 10000, bins: 20, x: [0, 1]}
methods:
  hessian: {}
  replicas: {replicas: 1000}
  replicas_cv: {method: replicas, replicas: 1000, partition_fraction: 0.5}
