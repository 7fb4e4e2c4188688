name: format1
seed: 1
model:
  pdfs: {q1: x**a1 * (1 - x)**b1, q2: x**a2 * (1 - x)**b2}
  observables: {sigma1: 4*q1 + q2, sigma2: q1 + 4*q2}
  parameters:
    a1:
      range: [-1.0, 1.0]
      truth: 0.5
      fixed: false
    b1:
      range: [0.0, 5.0]
      truth: 2.5
      fixed: false
    a2:
      range: [-1.0, 1.0]
      truth: 0.1
      fixed: false
    b2:
      range: [0.0, 5.0]
      truth: 3.0
      fixed: false
data:
  toy:
    points: 4
    x: [0.1, 0.9]
    error: 0.1
    error_from: truth
  cuts: []
  shared: []
  scale_errors_by: prediction
derived: {}
bands:
  points: 8
  Q2: []
search: {starts: 64}
closure:
  level: 2
  shift: {}
  understate: {}
likelihood: {kind: gaussian}
methods:
  hessian: {method: hessian, tolerance: 1.0, curvature: exact}
  replicas: {method: replicas, replicas: 20, partition_fraction: 1.0, early_stopping: true, restarts: 0}
sweep: {}
