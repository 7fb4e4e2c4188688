import json
import os
import subprocess
from pathlib import Path

import pytest

import pdfunc
from tests.qcd.support import HERA


@pytest.fixture(scope="session")
def hera(tmp_path_factory):
    overrides = {"methods.replicas.replicas": 20}
    return pdfunc.fit(HERA, out=tmp_path_factory.mktemp("hera"), overrides=overrides, workers=1)


@pytest.fixture
def lhapdf():
    """Evaluate an expression of `lhapdf`, and of `members` if the set is whole."""
    python = os.environ.get("PDFUNC_LHAPDF_PYTHON", "")
    if not Path(python).is_file():
        pytest.skip("LHAPDF is absent; `make validate` installs it")

    def evaluate(folder, expression, members="pdfs.mkPDFs()"):
        script = (
            "import json, lhapdf; lhapdf.setVerbosity(0); "
            f"pdfs = lhapdf.getPDFSet({folder.name!r}); members = {members}; "
            f"print(json.dumps({expression}))"
        )
        environment = {"LHAPDF_DATA_PATH": str(folder.parent)}
        return json.loads(subprocess.check_output([python, "-c", script], env=environment))

    return evaluate
