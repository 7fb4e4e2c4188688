"""HMC on HERA under its defaults, against PyMC's NUTS on the same compressed table.

PyMC gets one short chain, which does not converge: its cost is a rough figure.
"""

import numpy as np

from benchmarks.bench_hera import SciPyLoop, herapdf
from benchmarks.harness import Ratio
from benchmarks.models import CONFIGS, Case
from benchmarks.posteriors import ours, plain_pymc, pymc_model, smallest_ess
from pdfunc.libraries import load


def measure():
    tensor = load("pytensor.tensor")
    config, experiment = Case("HERA", CONFIGS / "hera.yaml", None, None).prepared(hmc={})
    problem, plain = experiment.problem, SciPyLoop(experiment)
    basis, table = np.linalg.qr(plain.table.T)
    model = pymc_model(
        problem.parameters,
        lambda free: table @ herapdf(free, plain.x, tensor, tensor.gammaln),
        experiment.covariance.whiten(problem.data.values) @ basis,
    )
    trace, seconds = plain_pymc(model, experiment.minima.best, chains=1, tune=300, draws=500)
    ensemble, our_seconds = ours(config.methods["hmc"], experiment)
    summary, ess = ensemble.summary, smallest_ess(trace)
    yield Ratio("hmc, HERA", "PyMC's NUTS", our_seconds / summary["ess"], seconds / ess, 5)
    yield (
        f"pdfunc: {'; '.join(ensemble.flags) or 'converged'} in {our_seconds:.0f} s, with ESS "
        f"{summary['ess']:.0f}, R-hat {summary['r_hat']:.3f} and ln Z "
        f"{summary['log_evidence']:.2f} ± {summary['log_evidence_error']:.2f}. "
        f"PyMC: ESS {ess:.0f} and {int(trace.sample_stats['diverging'].sum())} divergences "
        f"in {seconds:.0f} s."
    )
