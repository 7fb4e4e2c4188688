# The toy of arXiv:2206.10782: two quark PDFs seen through two cross sections.
name: toy
seed: 1
model:
  pdfs:
    q1: x**a1 * (1 - x)**b1
    q2: x**a2 * (1 - x)**b2
  observables:
    sigma1: 4*q1 + q2
    sigma2: q1 + 4*q2
  parameters:
    a1: {range: [-1, 1], truth: 0.5}
    b1: {range: [0, 5], truth: 2.5}
    a2: {range: [-1, 1], truth: 0.1}
    b2: {range: [0, 5], truth: 3.0}
data:
  toy: {points: 10, x: [0.1, 0.9], error: 0.1, error_from: truth}
methods:
  hessian: {}
  replicas: {replicas: 10000}
  hmc: {}
  nested: {live_points: 1000}
