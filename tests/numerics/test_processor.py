import os
import platform
import subprocess
import sys

import pytest

from tests.support import ROOT

ASSEMBLY = """
from llvmlite import binding
from pdfunc.numerics.networks.lanes import REPLICAS_PER_VECTOR
from pdfunc.numerics.compiler.processor import processor

module = binding.parse_assembly(
    "define <16 x float> @twice(<16 x float> %u) { %v = fadd <16 x float> %u, %u\\n"
    "ret <16 x float> %v }"
)
print(REPLICAS_PER_VECTOR, processor().target_machine().emit_assembly(module))
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 processors")
@pytest.mark.parametrize(("name", "registers"), [("haswell", "ymm"), ("generic", "xmm")])
def test_a_named_processor_gets_only_its_own_registers(name, registers):
    named = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": ""}
    text = subprocess.check_output([sys.executable, "-c", ASSEMBLY], env=named, cwd=ROOT, text=True)
    assert text.startswith("8 ")
    assert [each for each in ("xmm", "ymm", "zmm") if each in text] == [registers]
