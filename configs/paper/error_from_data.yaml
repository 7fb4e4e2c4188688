# Errors of 10% of the measured value, as the paper reads, against 10% of the true value.
# Run it with `pdfunc coverage`.
name: error_from_data
methods:
  hessian: {step: full}
sweep:
  data.toy.error_from: [truth, data]
  data.toy.points: [10, 50, 500]
