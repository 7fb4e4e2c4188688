"""What a worker does. It gets all tasks once, as a parcel, and then only their numbers."""

import os
import pickle
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import metadata
from pathlib import Path

from pdfunc.errors import Stopped
from pdfunc.run.tasks import Result, Task, on_one_thread

_one_at_a_time = threading.Lock()
_own_parcel: list["Parcel"] = []


@dataclass(frozen=True, repr=False)
class Parcel:
    """Tasks pickled together, so that the problem they share travels once."""

    version: str
    token: str
    content: bytes

    @classmethod
    def of(cls, tasks: Sequence[Task]) -> "Parcel":
        content = pickle.dumps([task.compute for task in tasks])
        return cls(metadata.version("pdfunc"), uuid.uuid4().hex, content)

    def __hash__(self) -> int:
        return hash(self.token)


@lru_cache(maxsize=1)
def _opened(parcel: Parcel) -> list[Callable[[], Result]]:
    if parcel.version != (own := metadata.version("pdfunc")):
        raise Stopped(f"a worker has pdfunc {own}, not {parcel.version}; install the same version")
    return list(pickle.loads(parcel.content))


def run_task(index: int, parcel: Parcel | None = None) -> Result:
    """Samplers keep state in their modules, so a worker's threads take turns."""
    with _one_at_a_time:
        return on_one_thread(_opened(parcel or _own_parcel[0])[index])


@contextmanager
def parcel_file(tasks: Sequence[Task]) -> Iterator[Path]:
    """Through their pipes, a large parcel would make local workers start one after another."""
    with tempfile.NamedTemporaryFile(prefix="pdfunc-tasks-") as file:
        pickle.dump(Parcel.of(tasks), file)
        file.flush()
        yield Path(file.name)


def start_local_worker(parcel: Path, parent: int) -> None:
    threading.Thread(target=_end_with, args=(parent, parcel), daemon=True).start()
    _own_parcel.append(pickle.loads(parcel.read_bytes()))


def _end_with(parent: int, parcel: Path) -> None:
    """A parent that is killed outright cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    parcel.unlink(missing_ok=True)
    os._exit(1)
