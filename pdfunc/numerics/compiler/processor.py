"""The processor that all machine code is generated for: this one, unless the user names another."""

import os
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding


class Processor(NamedTuple):
    cpu: str
    features: str
    """LLVM's list, such as `+avx2,-avx512f`. It amends what the name implies."""

    def target_machine(self) -> Any:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        target = binding.Target.from_triple(binding.get_process_triple())
        return target.create_target_machine(self.cpu, self.features, opt=2, jit=True)


@cache
def processor() -> Processor:
    """From NUMBA_CPU_NAME and NUMBA_CPU_FEATURES, read as numba reads them.

    So a name alone, other than `generic`, keeps this processor's features.
    """
    cpu = os.environ.get("NUMBA_CPU_NAME", binding.get_host_cpu_name())
    implied = "" if cpu.lower() == "generic" else binding.get_host_cpu_features().flatten()
    return Processor(cpu, os.environ.get("NUMBA_CPU_FEATURES", implied))
