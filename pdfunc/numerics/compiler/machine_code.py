"""Compile LLVM IR for this processor, once: the machine code is cached on disk by content."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite
from llvmlite import binding

from pdfunc.files import cache_directory, read_sealed, write_sealed
from pdfunc.numerics.compiler.processor import processor


def _compile(source: str, entry: str | None = None) -> bytes:
    """With `entry`, the module is cut down to that function and what it calls."""
    module, machine = binding.parse_assembly(source), processor().target_machine()
    module.triple = binding.get_process_triple()
    module.verify()
    if entry is not None:
        for symbol in (*module.functions, *module.global_variables):
            if not symbol.is_declaration and symbol.name != entry:
                symbol.linkage = "internal"
        passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
        passes.getModulePassManager().run(module, passes)
        outside = [f.name for f in module.functions if f.is_declaration]
        assert all(name.startswith("llvm.") for name in outside), outside
    return bytes(machine.emit_object(module))


def load_cached(identity: str, make_source: Callable[[], str], entry: str | None = None) -> Any:
    """An engine for the code that `identity` stands for; the source is made only if need be."""
    key = hashlib.sha256(f"{llvmlite.__version__} {processor()} {identity}".encode()).hexdigest()
    path = cache_directory() / "models" / f"{key}.o"
    code = read_sealed(path)
    if code is None:
        code = _compile(make_source(), entry)
        with suppress(OSError):  # a full disk costs only the cache
            write_sealed(path, code)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), processor().target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


@cache
def load_module(source: str) -> Any:
    """An engine whose `get_function_address` finds the functions of `source`."""
    return load_cached(source, lambda: source)
