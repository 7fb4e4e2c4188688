# A 1-2-1 network written as an expression, so that nested sampling can fit it too.
name: tiny_network
model:
  pdfs:
    f: (1 - x)^2 * (c + v1*tanh(w1*(x - t1)) + v2*tanh(w2*(x - t2)))
  parameters:  # the ranges of w and t leave out the mirror images of each network
    c: {range: [-2, 2], prior: {normal: [0, 0.5]}}
    v1: {range: [-2, 2], prior: {normal: [0, 0.5]}}
    v2: {range: [-2, 2], prior: {normal: [0, 0.5]}}
    w1: {range: [0, 8], prior: {normal: [3, 1]}}
    w2: {range: [0, 8], prior: {normal: [3, 1]}}
    t1: {range: [-0.5, 0.5], prior: {normal: [0.2, 0.1]}}
    t2: {range: [0.5, 1.5], prior: {normal: [0.8, 0.1]}}
closure:
  truth:
    pdfs: {f: x^0.5 * (1 - x)^2.5}
data:
  toy: {points: 50}
methods:
  nested: {live_points: 1000}
  replicas: {replicas: 4000}
  replicas_cv: {method: replicas, replicas: 4000, partition_fraction: 0.5}
