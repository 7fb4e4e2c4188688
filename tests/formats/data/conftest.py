import pytest

from pdfunc.config.data.block import DataConfig


@pytest.fixture
def load(tmp_path):
    """The data of a `data` block with these sets, whose paths start from the scratch folder."""

    def run(*sets, observables=("f",), kinematics=(), **block):
        given = {"sets": list(sets)} | block
        config = DataConfig.model_validate(given, context={"directory": tmp_path})
        return config.load(observables and list(observables), kinematics)

    return run
