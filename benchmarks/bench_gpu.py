"""Networks on a GPU, by torch, against the fused kernel on one core. Costs are wall time.

Only the training is timed. Both get the same pseudodata, splits and starting weights.
"""

from functools import partial

import numpy as np
import torch

from benchmarks.bench_networks import GLOBAL_RANGES, TOY_RANGES, Case
from benchmarks.harness import Ratio, best_time
from benchmarks.models import CONFIGS, GLOBAL_TABLES, toy
from pdfunc.numerics.networks.fused_trainer import FusedTrainer
from pdfunc.numerics.networks.perceptron import Batch
from pdfunc.numerics.networks.torch_trainer import TorchTrainer
from tests.support import experiment_of

ON_ONE_CORE, EARLY_EPOCHS = 32, 10


def compare(name, experiment, ranges, counts, **options):
    case = Case(experiment, ranges, replicas=max(counts), **options)
    fused, on_gpu = FusedTrainer(case.job), TorchTrainer(case.job, "cuda")

    def train(trainer, count):
        return trainer(Batch(*(each[:count] for each in case.batch))).losses

    ours, theirs = train(on_gpu, ON_ONE_CORE), train(fused, ON_ONE_CORE)
    early = np.abs(ours / theirs - 1)[:, :, :EARLY_EPOCHS].max()
    last = np.median(ours[:, 1].min(axis=1) / theirs[:, 1].min(axis=1))
    yield (
        f"{name}: losses differ by {early:.1g} in the first {EARLY_EPOCHS} epochs, and the median "
        f"ratio of the kept validation losses is {last:.4f}."
    )
    each = best_time(partial(train, fused, ON_ONE_CORE), 1, warm_up=False) / ON_ONE_CORE
    for count in counts:
        seconds = best_time(partial(train, on_gpu, count), 1, warm_up=False)
        yield Ratio(f"{name}, {count} replicas", "the fused kernel", seconds, each * count)


def measure():
    if not torch.cuda.is_available():
        yield "Skipped: there is no GPU."
        return
    yield torch.cuda.get_device_name()
    yield from compare("toy, 50 points", toy(50).prepared(hessian={})[1], TOY_RANGES, (100, 10_000))
    if GLOBAL_TABLES.is_dir():
        changes = {"theory.tables": str(GLOBAL_TABLES), "search.starts": 1}
        experiment = experiment_of(CONFIGS / "global.yaml", changes)[1]
        yield from compare("global", experiment, GLOBAL_RANGES, (100, 1000), layers=[25, 20])
