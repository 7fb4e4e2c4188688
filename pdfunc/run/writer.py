"""Writing a run directory. Every file appears whole or not at all."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from pdfunc.arrays import Table
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.files import PARTIAL, archive_stamp, atomic, write_archive
from pdfunc.run.encoding import csv_text, file_name, pack_ensemble, plain
from pdfunc.run.provenance import provenance
from pdfunc.run.reader import FORMAT_VERSION, RunReader
from pdfunc.run.tasks import RESULTS_REVISION, Result, Task
from pdfunc.yaml_text import dump_yaml

_DRAFT = ".draft"
_STAMP = f"results revision {RESULTS_REVISION}"
Keep = Callable[[Path], str]
"""Copies an input file or folder into the run, and returns its path there."""


class RunWriter(RunReader):
    def __init__(self, path: str | os.PathLike[str], target: Path | None = None) -> None:
        """Files are written under `target`, where they hide those of the run itself."""
        super().__init__(path)
        self._target = target or self.path

    def file(self, name: str) -> Path:
        return self._target / name if (self._target / name).exists() else self.path / name

    def combination(self, index: int) -> Self:
        return type(self)(self.path / "sweep" / str(index), self._target / "sweep" / str(index))

    @classmethod
    def create(cls, parent: Path, name: str) -> "RunWriter":
        """A new directory, named for the time. Making it is the test that it is new."""
        spellable = os.fsdecode(name.encode(sys.getfilesystemencoding(), "replace"))
        slug = re.sub(r"[^\w-]+", "_", spellable)[:50]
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

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The system frees the lock however the process ends."""
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{self.path} is in use: another pdfunc is writing it; wait for that one to end"
            ) from None
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path} ({error.strerror}); work on a copy of the run"
            ) from None
        try:
            yield
        finally:
            lock.release()

    def begin(self, dump_config: Callable[[Keep], Any], **facts: Any) -> None:
        """Write the config, which `dump_config(keep)` gives, and then the manifest."""
        kept: dict[Path, str] = {}

        def keep(source: Path) -> str:
            if source not in kept:
                name = source.resolve().name if source.name == ".." else source.name
                kept[source] = f"inputs/{len(kept) + 1}/{name}"
                for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
                    if file.is_file():
                        with atomic(self.path / kept[source] / file.relative_to(source)) as copy:
                            shutil.copyfile(file, copy)
            return kept[source]

        self.write_text("config.yaml", dump_yaml(dump_config(keep)))
        manifest = {"format_version": FORMAT_VERSION, "state": "running", **facts}
        self.write_json("manifest.json", manifest | provenance(self.path))

    @contextmanager
    def draft(self) -> Iterator[Self]:
        """A store whose files replace the run's only when all are written, the manifest last."""
        draft = self.path / _DRAFT
        try:
            yield type(self)(self.path, draft)
            self.update_manifest(state="running")
            files = [file.relative_to(draft) for file in draft.rglob("*") if file.is_file()]
            for name in sorted(files, key=lambda n: (n.name == "manifest.json", -len(n.parts))):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(self.path / name)
        finally:
            self.discard(_DRAFT)

    def clear_debris(self) -> None:
        """Remove what a killed process had half written."""
        self.discard(_DRAFT)
        for file in list(self.path.rglob(f"{PARTIAL}*")):
            file.unlink()

    def set_figures_aside(self, folder: str) -> None:
        for old in (self.path / "figures", self.path / "report.html"):
            if old.exists():
                (self.path / folder).mkdir(parents=True, exist_ok=True)
                places = (self.path / folder / f"{'later-' * n}{old.name}" for n in count())
                old.replace(next(place for place in places if not place.exists()))

    def update_manifest(self, **changes: Any) -> None:
        """A change to None removes the entry."""
        manifest = self.manifest | changes
        self.write_json("manifest.json", {k: v for k, v in manifest.items() if v is not None})

    def write_text(self, name: str, text: str) -> None:
        with atomic(self._target / name) as partial:
            partial.write_text(text, encoding="utf-8")

    def write_json(self, name: str, content: Any) -> None:
        self.write_text(name, json.dumps(plain(content), indent=2) + "\n")

    def write_arrays(self, name: str, arrays: Result) -> None:
        write_archive(self._target / f"{name}.npz", arrays, _STAMP)

    def has_arrays(self, name: str) -> bool:
        """A file that is damaged, or that another revision wrote, does not count."""
        return archive_stamp(self.file(f"{name}.npz")) == _STAMP

    def pending(self, tasks: Sequence[Task], say: Callable[[str], None]) -> list[Task]:
        """The tasks that have no result to use. It says why, if some have a file."""
        pending = [task for task in tasks if not self.has_arrays(task.name)]
        done = {self.file(f"{task.name}.npz") for task in tasks}
        done -= {self.file(f"{task.name}.npz") for task in pending}
        stamps = {file: archive_stamp(file) for file in {*self.path.glob("**/tasks/*.npz")} - done}
        unusable = [file for file, stamp in stamps.items() if stamp != _STAMP]
        if damaged := sum(stamps[file] is None for file in unusable):
            say(f"Damaged task files: {damaged}. Their work is done again.")
        if older := len(unusable) - damaged:
            say(f"Task files not from this revision of pdfunc: {older}. Their work is done again.")
        for file in unusable:
            file.unlink()
        return pending

    def write_ensemble(self, label: str, ensemble: Ensemble) -> None:
        self.write_arrays(f"samples/{file_name(label)}", pack_ensemble(ensemble))

    def write_table(self, name: str, *parts: Table) -> None:
        self.write_text(f"tables/{file_name(name)}.csv", csv_text(*parts))

    def table_lines(self) -> dict[str, int]:
        """For the manifest, so that a table cut at the end of a line is noticed."""
        files = sorted(self._target.glob("tables/*.csv"))
        return {file.name: file.read_bytes().count(b"\n") for file in files}

    def discard(self, folder: str) -> None:
        shutil.rmtree(self.path / folder, ignore_errors=True)
