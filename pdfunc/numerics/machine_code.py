"""Compile LLVM IR for this processor, once: the machine code is cached on disk by content."""

import hashlib
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite
from llvmlite import binding

from pdfunc.files import atomic, cache_directory


@cache
def _processor() -> dict[str, str]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features().flatten()
    return {"cpu": binding.get_host_cpu_name(), "features": features}


def _target_machine() -> Any:
    processor = _processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(**processor, opt=2, jit=True)


def _compile(source: str) -> bytes:
    module = binding.parse_assembly(source)
    module.triple = binding.get_process_triple()
    module.verify()
    return bytes(_target_machine().emit_object(module))


@cache
def load_module(source: str) -> Any:
    """An engine whose `get_function_address` finds the functions of `source`."""
    key = hashlib.sha256(f"{llvmlite.__version__} {_processor()} {source}".encode()).hexdigest()
    path = cache_directory() / "models" / f"{key}.o"
    if path.exists():
        code = path.read_bytes()
    else:
        code = _compile(source)
        with suppress(OSError), atomic(path) as partial:  # a full disk costs only the cache
            partial.write_bytes(code)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
