# The data of lattice.yaml, fitted by a Gaussian process between power-law ends.
model:
  pdfs:
    q: x^-0.3 * (1 - x)^2 * (N + h)
  processes:
    h: {}
  observables:
    M: {integral: cos(nu*x) * q, x: [0, 1]}
  constraints:
    N: {integral: q, equals: 1}
data:
  sets:
    - {path: lattice.csv, covariance: lattice_covariance.txt}
derived:
  mean_x: {integral: x * q}
bands: {x: [0.05, 0.9]}
methods:
  hessian: {}
  replicas: {}
