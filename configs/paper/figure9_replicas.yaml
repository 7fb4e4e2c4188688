# The parametric half of Fig. 9 of arXiv:2206.10782, which is cheap enough for many trials.
# Run it with `pdfunc coverage`.
name: figure9_replicas
data:
  toy: {points: 50}
methods:
  replicas: {replicas: 100}
  replicas_cv: {method: replicas, replicas: 100, partition_fraction: 0.6}
