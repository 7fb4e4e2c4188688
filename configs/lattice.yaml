# A PDF from simulated lattice data on its Fourier transform, fitted by a form and by a network.
# The data are the real part of a reduced Ioffe-time distribution, without matching.
model:
  pdfs:
    q: N * x^a * (1 - x)^b
  observables:
    M: {integral: cos(nu*x) * q, x: [0, 1]}
  constraints:
    N: {integral: q, equals: 1}
  parameters:
    a: {range: [-0.9, 2], truth: -0.2}
    b: {range: [0, 10], truth: 3}
data:
  sets:
    - {path: lattice.csv, covariance: lattice_covariance.txt}
derived:
  mean_x: {integral: x * q}
bands: {x: [0.05, 0.9]}
methods:
  hessian: {}
  replicas: {}
  network: {}
