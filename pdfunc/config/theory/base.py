"""What every `theory` block does, whatever its kind."""

from collections.abc import Mapping
from typing import Any

from pdfunc.config.data.block import DataConfig
from pdfunc.config.model.base import ModelConfig
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import Scheme
from pdfunc.model.theories.base import Theory
from pdfunc.options import Options


class TheoryConfig(Options):
    kind: str

    @property
    def scheme(self) -> Scheme | None:
        """How it evolves the PDFs, if it does."""
        return None

    @classmethod
    def free_in(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The entries of a block, not yet validated, that join the model's `parameters`."""
        return {}

    @property
    def assumed(self) -> dict[str, float]:
        """Those parameters, at the values that they take under a truth that does not give them."""
        return {}

    def build(
        self, model: ModelConfig, data: DataConfig, truth: Form | None
    ) -> tuple[Theory, Data]:
        """Load the data with the columns that it needs. Errors name keys from the config's top."""
        raise NotImplementedError
