# N. Sato's DIS 2018 talk: Hessian, nested sampling and replicas on one set of events.
name: talk_methods
model:
  pdfs:
    f: N * x^a * (1 - x)^b
  parameters:
    N: {range: [0, 10], truth: 1}
    a: {range: [0, 3], truth: 0.5}
    b: {range: [0, 10], truth: 3}
data:
  events: {count: 10000, bins: 20, x: [0, 1]}
bands: {x: [0.02, 0.9]}
methods:
  hessian: {step: full}
  nested: {live_points: 1000}
  replicas: {replicas: 10000}
  replicas_cv: {method: replicas, replicas: 10000, partition_fraction: 0.5}
