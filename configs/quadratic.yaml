# Where replicas and the posterior part: one measurement of a prediction that is quadratic in c.
# A replica whose point falls below 1 has its best fit at c = 0. A share Phi(-0.5) = 31% piles
# up there, where the posterior has no spike. See docs/samplers.md.
name: quadratic
model:
  pdfs:
    q: 1 + c^2
  observables:
    t: q
  parameters:
    c: {range: [0, 3]}
data:
  sets: [quadratic.csv]
methods:
  hmc: {min_ess: 4000}
  replicas: {replicas: 10000}
