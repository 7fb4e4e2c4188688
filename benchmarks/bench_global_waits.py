"""What a user waits for the global fit on all cores, from start to exit, beside our aims."""

import tempfile

from benchmarks.bench_commands import PDFUNC, run_process
from benchmarks.harness import Ratio
from benchmarks.models import CONFIGS, GLOBAL_TABLES

ALL_CORES = True
TRIALS = 100


def measure():
    if not GLOBAL_TABLES.is_dir():
        yield f"Skipped: {GLOBAL_TABLES} does not exist."
        return
    with tempfile.TemporaryDirectory() as folder:

        def wait(command, replicas, *options):
            methods = f"methods={{hessian: {{}}, replicas: {{replicas: {replicas}}}}}"
            options += ("--set", f"theory.tables={GLOBAL_TABLES}", "--set", methods)
            line = [*PDFUNC, command, CONFIGS / "global.yaml", "--out", folder, *options]
            return run_process(line, PDFUNC_CACHE=f"{folder}/cache")[:2]

        first, later = wait("fit", 100), wait("fit", 100)
        study = wait("coverage", 30, "--trials", TRIALS)
    yield Ratio("the first fit, with an empty cache", "the aim", first[0], 300)
    yield Ratio("a later fit, with 100 replicas", "the aim", later[0], 30)
    yield Ratio(f"{TRIALS} trials of the Hessian and 30 replicas", "the aim", study[0], 600)
    memory = max(each[1] for each in (first, later, study))
    yield Ratio("the largest process", "the aim", memory, 2000, unit="MB")
