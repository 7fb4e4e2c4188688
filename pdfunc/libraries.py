"""Import the libraries that write to the home directory, or warn, as they load."""

import os
import sys
import warnings
from importlib import import_module
from typing import Any

from platformdirs import user_cache_path

from pdfunc.files import cache_directory


def load(name: str) -> Any:
    """ArviZ, or a library that imports it. Without a writable home they use pdfunc's cache."""
    if name not in sys.modules and not os.access(user_cache_path(), os.W_OK):
        os.environ["XDG_CACHE_HOME"] = str(cache_directory())
        os.environ.setdefault("MPLCONFIGDIR", str(cache_directory() / "matplotlib"))
        os.environ.setdefault("PYTENSOR_FLAGS", f"base_compiledir={cache_directory()}/pytensor")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
        return import_module(name)
