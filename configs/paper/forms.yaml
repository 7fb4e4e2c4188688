# Five parametrisations on one data set: do their bands agree where there are data?
name: forms
model:
  pdfs: {f: x^a * (1 - x)^b}
  parameters: &exponents
    a: {range: [-1, 2], truth: 0.5}
    b: {range: [0, 6], truth: 2.5}
data:
  toy: {points: 50, x: [0.1, 0.9]}
bands: {x: [0.01, 0.97], points: 97}
methods:
  replicas: {replicas: 10000}
sweep:
  model:
    - pdfs: {f: x^a * (1 - x)^b}
      parameters: *exponents
    - pdfs: {f: N * x^a * (1 - x)^b}
      parameters: &normalised {<<: *exponents, N: {range: [0, 20], truth: 1}}
    - pdfs: {f: N * x^a * (1 - x)^b * exp(c*x)}
      parameters: &shaped {<<: *normalised, c: {range: [-10, 10], truth: 0}}
    - pdfs: {f: N * x^a * (1 - x)^b * exp(c*x^2)}
      parameters: *shaped
    - pdfs: {f: N * x^a * (1 - x)^b * (1 + x)^c}
      parameters: *shaped
