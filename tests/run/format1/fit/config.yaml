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
  sets:
  - cuts: []
    path: inputs/1/toy10.csv
    ignore: []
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
  replicas: {method: replicas, replicas: 40, partition_fraction: 1.0, early_stopping: true, restarts: 0}
  hmc: {method: hmc, min_ess: 400, draws: 100, max_draws: 32000, sampler: nutpie, chains: 2, tune: 300,
    step_size: 0.2, adapt_step_size: true, max_tree_depth: 10}
  emcee: {method: emcee, min_ess: 400, draws: 30, max_draws: 200000, walkers: 10, move: differential,
    tune: 300}
  metropolis: {method: metropolis, min_ess: 400, draws: 100, max_draws: 1000000, chains: 2, tune: 500}
  nested: {method: nested, min_ess: 400, live_points: 25, runs: 1, dlogz: 0.5, max_iterations: 1000000,
    max_steps: 10000}
  network:
    method: network
    replicas: 4
    layers: [4]
    activation: tanh
    fit: auto
    epochs: 60
    learning_rate: 0.01
    partition_fraction: 0.6
    early_stopping: true
    preprocessing: auto
    noise: true
    histories: 1
    trainer: auto
    device: cpu
sweep: {}
