# Score a short iminuit script beside pdfunc's Hessian; give --code own_method.py.
name: own_method
model:
  pdfs: {q: n * x^a * (1 - x)^b}
  parameters:
    n: {range: [0, 10], truth: 3}
    a: {range: [0, 2], truth: 0.5}
    b: {range: [0, 8], truth: 3}
data:
  toy: {points: 20, x: [0.05, 0.8], error: 0.05}
methods:
  hessian: {}
  minuit: {method: external, python: my_fit}
  halved: {method: external, python: overconfident_fit}
