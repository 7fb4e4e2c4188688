# N. Sato's DIS 2018 talk: cross-validated replicas against the training fraction.
# Run it with `pdfunc coverage`.
name: talk_fractions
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
  hessian: {step: full}
  replicas_cv: {method: replicas, replicas: 100}
sweep:
  data.events.bins: [20, 100]
  methods.replicas_cv.early_stopping: [true, false]
  methods.replicas_cv.partition_fraction: [0.3, 0.5, 0.6, 0.7, 0.8, 0.9]
