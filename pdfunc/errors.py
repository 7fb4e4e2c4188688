"""The errors that users see, and helpers for wording them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral

Key = tuple[str | int, ...]


class InputError(ValueError):
    """Bad input. `key` is the place in the config that the message is about."""

    def __init__(self, message: str, key: Key = ()) -> None:
        super().__init__(message)
        self.key = key


class Stopped(RuntimeError):
    """The machine or a user's code failed. What was finished is kept for `resume`."""


class CodeError(Stopped):
    """An exception in a user's own function. The message names the file and line."""


class NotPortable(InputError):
    """A user's function holds something that cannot leave this process."""


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Attribute input errors raised inside to the config key `key`, or to a key below it."""
    try:
        yield
    except InputError as error:
        error.key = (*key, *error.key)
        raise


def suggest(name: object, known: Iterable[str]) -> str:
    """The nearest valid name, or all of them when none is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return "choose from: " + (", ".join(list(by_lower_case.values())[:30]) or "(none)")


def whole_number(name: str, value: object, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most}, not {value!r}")
    return int(value)


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
