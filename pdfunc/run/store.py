"""Writing a run directory. Every file appears whole or not at all."""

import csv
import hashlib
import json
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc.arrays import Table, stack_tables
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.files import atomic
from pdfunc.run.encoding import file_name, pack_ensemble, plain, to_cell
from pdfunc.run.stored import FORMAT_VERSION, StoredRun
from pdfunc.run.tasks import Result
from pdfunc.yaml_text import dump_yaml

_PACKAGES = (
    "pdfunc",
    "numpy",
    "scipy",
    "numba",
    "llvmlite",
    "emcee",
    "dynesty",
    "pymc",
    "nutpie",
    "torch",
    "hoppet",
    "pineappl",
    "nnpdf-data",
)


class Store(StoredRun):
    @classmethod
    def create(cls, parent: Path, name: str) -> "Store":
        """A new directory, named for the time. Making it is the test that it is new."""
        slug = re.sub(r"[^\w-]+", "_", name)[:60]
        stem = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{slug}"
        try:
            parent.mkdir(parents=True, exist_ok=True)
            for number in count(1):
                path = parent / (stem if number == 1 else f"{stem}-{number}")
                with suppress(FileExistsError):
                    path.mkdir()
                    break
        except OSError as error:
            raise InputError(f"cannot write to {parent} ({error.strerror}); use --out") from None
        return cls(path)

    def begin(self, dump_config: Callable[[Callable[[Path], str]], Any], **facts: Any) -> None:
        """Write the manifest and the config, which `dump_config(keep)` gives.

        `keep` copies an input file into the run and returns its path there.
        """
        kept: dict[Path, str] = {}

        def keep(source: Path) -> str:
            if source not in kept:
                kept[source] = f"inputs/{len(kept) + 1}/{source.name}"
                for file in source.rglob("*") if source.is_dir() else [source]:
                    if file.is_file():
                        with atomic(self.path / kept[source] / file.relative_to(source)) as copy:
                            shutil.copyfile(file, copy)
            return kept[source]

        self.write_text("config.yaml", dump_yaml(dump_config(keep)))
        inputs = {
            file.relative_to(self.path).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
            for file in sorted(self.path.glob("inputs/**/*"))
            if file.is_file()
        }
        versions = {}
        for package in _PACKAGES:
            with suppress(metadata.PackageNotFoundError):
                versions[package] = metadata.version(package)
        manifest = {"format_version": FORMAT_VERSION, "state": "running", **facts}
        self.write_json("manifest.json", manifest | {"packages": versions, "inputs": inputs})

    def update_manifest(self, **changes: Any) -> None:
        self.write_json("manifest.json", self.manifest | changes)

    def write_text(self, name: str, text: str) -> None:
        with atomic(self.path / name) as partial:
            partial.write_text(text, encoding="utf-8")

    def write_json(self, name: str, content: Any) -> None:
        self.write_text(name, json.dumps(plain(content), indent=2) + "\n")

    def write_arrays(self, name: str, arrays: Result) -> None:
        with atomic(self.path / f"{name}.npz") as partial:
            np.savez(partial, allow_pickle=False, **arrays)

    def write_ensemble(self, label: str, ensemble: Ensemble) -> None:
        self.write_arrays(f"samples/{file_name(label)}", pack_ensemble(ensemble))

    def write_table(self, name: str, *parts: Table) -> None:
        table = stack_tables(list(parts))
        with (
            atomic(self.path / "tables" / f"{name}.csv") as partial,
            partial.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(map(to_cell, table))
            writer.writerows(zip(*(map(to_cell, column) for column in table.values()), strict=True))

    def discard(self, folder: str) -> None:
        shutil.rmtree(self.path / folder, ignore_errors=True)
