# Which curvature serves the Hessian method on a form with a curved valley?
name: curved
model:
  pdfs: {q: N * x^a * (1 - x)^b * (1 + d*x)}
  parameters:
    N: {range: [0, 50], truth: 1}
    a: {range: [-1, 3], truth: 0.4}
    b: {range: [0, 10], truth: 3.5}
    d: {range: [-1, 50], truth: 6}
data:
  toy: {points: 30, x: [0.02, 0.85], error: 0.05}
bands: {x: [0.02, 0.85]}
methods:
  gauss_newton: {method: hessian, curvature: gauss_newton}
  exact: {method: hessian, curvature: exact}
  full_step: {method: hessian, curvature: gauss_newton, step: full}
