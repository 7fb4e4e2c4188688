import pytest

import pdfunc
from tests.qcd.support import HERA


@pytest.fixture(scope="session")
def hera(tmp_path_factory):
    overrides = {"methods.replicas.replicas": 20}
    return pdfunc.fit(HERA, out=tmp_path_factory.mktemp("hera"), overrides=overrides, workers=1)
