# A theory written in Python: a spectrum seen by a detector; give --code own_theory.py.
name: own_theory
model:
  pdfs: {q: n * x^a * (1 - x)^b}
  observables:
    rate: {python: predict, x: own_theory_nodes.txt}
  parameters:
    n: {range: [0.1, 10], truth: 3}
    a: {range: [0, 2], truth: 0.5}
    b: {range: [1, 8], truth: 3}
    width: {range: [0.02, 0.2], truth: 0.06, prior: {normal: [0.06, 0.005]}}
data:
  toy: {points: 25, x: [0.05, 0.85], error: 0.02}
methods:
  hessian: {}
  replicas: {}
