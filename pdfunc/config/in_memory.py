"""A config from Python, in the types that YAML has. Its tables and matrices become files.

They then pass the checks of any file, and are stored with the run.
"""

import hashlib
import io
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc import limits
from pdfunc.errors import InputError
from pdfunc.files import scratch_folder

_MATRICES = ("covariance", "matrix", "jackknife", "bootstrap", "measurements")
_folder = cache(scratch_folder)


def as_yaml(value: Any, key: tuple[str, ...] = ()) -> Any:
    """A copy. `key` is the value's place in the config."""
    if len(key) > limits.CONFIG_DEPTH:
        raise InputError(f"a config's nesting is limited to {limits.CONFIG_DEPTH} levels")
    place = key[: -1 if key[-1:] == ("path",) else None]
    if place and place[-1] in _MATRICES and _is_matrix(value):
        return _matrix_file(value, place)
    if "sets" in place[-2:] and _is_table(value):
        return _table_file(value, place)
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, Mapping):
        return {str(k): as_yaml(item, (*key, *str(k).split("."))) for k, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_yaml(item, (*key, str(index))) for index, item in enumerate(value)]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _is_matrix(value: Any) -> bool:
    is_list = isinstance(value, list | tuple)
    return (hasattr(value, "__array__") and np.ndim(value) > 0) or is_list


def _is_table(value: Any) -> bool:
    """A DataFrame, a structured array, or a dict of columns."""
    if isinstance(value, Mapping):
        return "value" in value and "path" not in value
    return hasattr(value, "columns") or bool(getattr(getattr(value, "dtype", 0), "names", 0))


def _matrix_file(value: Any, key: tuple[str, ...]) -> str:
    try:
        np.save(content := io.BytesIO(), np.asarray(value, float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{'.'.join(key)}: is not an array of numbers ({error})") from None
    return _file(f"{key[-1]}.npy", content.getvalue())


def _table_file(value: Any, key: tuple[str, ...]) -> str:
    """Its name, and so the data set's by default, is set1, set2, ..."""
    import pandas as pd

    try:
        table = pd.DataFrame(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{'.'.join(key)}: is not a table of columns ({error})") from None
    has_index = any(name is not None and name not in table for name in table.index.names)
    number = int(key[-1]) + 1 if key[-1].isdecimal() else 1
    return _file(f"set{number}.csv", table.to_csv(index=has_index).encode())


def _file(name: str, content: bytes) -> str:
    path = Path(_folder(), hashlib.sha256(content).hexdigest()[:16], name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return str(path)
