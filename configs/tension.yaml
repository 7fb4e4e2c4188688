# The toy measured by two experiments, of which B is too high by 2 of its errors at every point.
name: tension
data:
  toy: {points: 10, experiments: [A, B]}
closure:
  shift: {B: 2}
methods:
  gaussian: {method: hessian}
  data_fraction: {method: hessian, tolerance: {data_fraction: 0.68}}
  dynamic: {method: hessian, tolerance: dynamic}
  disjoint: {method: hessian, likelihood: {kind: disjoint, rivals: [[A], [B]]}}
  empirical_bayes: {method: hessian, likelihood: empirical_bayes}
  # These two posteriors are far from Gaussian under tension, so they are sampled.
  hierarchical: {method: hmc, likelihood: hierarchical}
  student_t: {method: hmc, likelihood: student_t}
scans:
  profiles: [a1, b1, {quantity: q2, x: 0.3}, {quantity: sigma1, x: 0.5}]
