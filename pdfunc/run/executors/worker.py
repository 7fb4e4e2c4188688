"""What a worker does. It gets all tasks once, as a parcel, and then only their numbers."""

import mmap
import os
import pickle
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

from pdfunc.errors import Stopped
from pdfunc.run.tasks import Result, Task, on_one_thread

_SHARED_BYTES = 2**17
_one_at_a_time = threading.Lock()
_own_parcel: list["Parcel"] = []


@dataclass(frozen=True, repr=False)
class Parcel:
    """Tasks pickled together, so that the problem they share travels once."""

    version: str
    token: str
    content: bytes
    buffers: Sequence[memoryview] = ()
    """The large arrays that `content` leaves out."""

    @classmethod
    def of(cls, tasks: Sequence[Task], keeps: Callable[[Any], bool] | None = None) -> "Parcel":
        """`keeps` says whether an array's buffer stays in `content`."""
        content = pickle.dumps([task.compute for task in tasks], 5, buffer_callback=keeps)
        return cls(metadata.version("pdfunc"), uuid.uuid4().hex, content)

    def __hash__(self) -> int:
        return hash(self.token)


@lru_cache(maxsize=1)
def _opened(parcel: Parcel) -> list[Callable[[], Result]]:
    if parcel.version != (own := metadata.version("pdfunc")):
        raise Stopped(f"a worker has pdfunc {own}, not {parcel.version}; install the same version")
    return list(pickle.loads(parcel.content, buffers=parcel.buffers))


def run_task(index: int, parcel: Parcel | None = None) -> Result:
    """Samplers keep state in their modules, so a worker's threads take turns."""
    with _one_at_a_time:
        return on_one_thread(_opened(parcel or _own_parcel[0])[index])


@contextmanager
def parcel_file(tasks: Sequence[Task]) -> Iterator[Path]:
    """Through their pipes, a large parcel would make local workers start one after another.

    Large arrays come first in the file. Workers map them, and so share one copy in memory.
    """
    with tempfile.NamedTemporaryFile(prefix="pdfunc-tasks-") as file:
        spans = []

        def keeps(buffer: pickle.PickleBuffer) -> bool:
            if (raw := buffer.raw()).nbytes < _SHARED_BYTES:
                return True
            start = file.seek(-file.tell() % mmap.PAGESIZE, os.SEEK_CUR)
            spans.append(slice(start, start + file.write(raw)))
            return False

        parcel = Parcel.of(tasks, keeps)
        end = file.tell()
        pickle.dump((parcel, spans), file)
        file.write(end.to_bytes(8))
        file.flush()
        yield Path(file.name)


def start_local_worker(parcel: Path, parent: int) -> None:
    threading.Thread(target=_end_with, args=(parent, parcel), daemon=True).start()
    _own_parcel.append(read_parcel(parcel))


def read_parcel(path: Path) -> Parcel:
    """Its arrays can be written to, and only the pages that are become the worker's own."""
    with path.open("rb") as file:
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    parcel, spans = pickle.loads(whole[int.from_bytes(whole[-8:]) :])
    return replace(parcel, buffers=[whole[span] for span in spans])


def _end_with(parent: int, parcel: Path) -> None:
    """A parent that is killed outright cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    parcel.unlink(missing_ok=True)
    os._exit(1)
