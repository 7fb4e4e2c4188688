# Does Eq. 25 of arXiv:2206.10782 stay faithful when the posterior is not Gaussian?
# The first PDF's posterior is skewed, and the second's is a curved valley.
name: non_gaussian
model:
  pdfs:
    skewed: 1 + c^3 * x
    curved: N * x^a * (1 - x)^b * (1 + d*x)
  parameters:
    c: {range: [0, 2], truth: 0.35}
    N: {range: [0, 50], truth: 1}
    a: {range: [-1, 3], truth: 0.4}
    b: {range: [0, 10], truth: 3.5}
    d: {range: [-1, 50], truth: 6}
data:
  toy: {points: 30, x: [0.02, 0.85], error: 0.05}
bands: {x: [0.02, 0.85]}
reference: nested
methods:
  nested: {live_points: 1000}
  eq25: {method: hessian, tolerance: posterior, step: full}
  eq24: {method: hessian, step: full}
  eq23: {method: hessian}
