# A closure test that fails: the true q1 has a shape that the fitted form cannot take.
# Run it with `pdfunc coverage`.
name: parametrisation_bias
data:
  toy: {points: 50, error: 0.03}
closure:
  truth:
    pdfs:
      q1: x**a1 * (1 - x)**b1 * (1 + c*sqrt(x) + d*x)
    parameters: {c: -1.5, d: 2}
derived:
  ratio: q2 / q1
  momentum: {integral: x * (q1 + q2), x: [0.1, 0.9]}
methods:
  hessian: {}
  replicas: {replicas: 100}
