import pytest

import pdfunc
from tests.qcd.conftest import lhapdf  # noqa: F401
from tests.qcd.support import small_config


@pytest.fixture(scope="package")
def own_sets(tmp_path_factory):
    """A small fit, and a folder with its `hessian` and `replicas` results as LHAPDF sets."""
    folder = tmp_path_factory.mktemp("sets")
    methods = {"hessian": {}, "replicas": {"replicas": 30}}
    config = small_config(folder, closure={"level": 2}, methods=methods)
    run = pdfunc.fit(config, out=folder, workers=1)
    for label in methods:
        pdfunc.export(run.path, label, "lhapdf", folder / label)
    return run, folder
