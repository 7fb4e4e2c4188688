"""Compile LLVM IR for this processor, once: the machine code is cached on disk by content."""

import hashlib
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite
from llvmlite import binding

from pdfunc.files import cache_directory, read_sealed, write_sealed
from pdfunc.numerics.compiler.processor import processor


def _compile(source: str) -> bytes:
    module = binding.parse_assembly(source)
    module.triple = binding.get_process_triple()
    module.verify()
    return bytes(processor().target_machine().emit_object(module))


@cache
def load_module(source: str) -> Any:
    """An engine whose `get_function_address` finds the functions of `source`."""
    key = hashlib.sha256(f"{llvmlite.__version__} {processor()} {source}".encode()).hexdigest()
    path = cache_directory() / "models" / f"{key}.o"
    code = read_sealed(path)
    if code is None:
        code = _compile(source)
        with suppress(OSError):  # a full disk costs only the cache
            write_sealed(path, code)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), processor().target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    # Every call of a program asks again, and LLVM's lock costs more than a small program.
    engine.get_function_address = cache(engine.get_function_address)
    return engine
