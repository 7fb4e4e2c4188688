import pytest

import pdfunc
from tests.processes import SLOW, TRIALS, results


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The results of SLOW, from one process that nothing interrupts."""
    run = pdfunc.coverage(SLOW, TRIALS, out=tmp_path_factory.mktemp("runs"), workers=1)
    return results(run.path)
