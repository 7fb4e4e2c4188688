"""Tables of decimal numbers from text, several times faster than NumPy reads them."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel

_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\n +-.09e"
_LOWER_CASE = 32
_MOST_DIGITS = 18  # they fit 64 bits
_POWERS = np.array([float(f"1e{power}") for power in range(301)])


def read_rows(text: bytes | memoryview, rows: int, columns: int) -> Array | None:
    """None unless the text is just so many lines of so many plain numbers."""
    if not 0 < 2 * rows * columns <= len(text) + 1:
        return None
    numbers = np.empty((rows, columns))
    return numbers if _fill(np.frombuffer(text, np.uint8), _POWERS, numbers, 0) else None


@kernel
def _at(text: Array, place: int) -> int:
    return int(np.intp(text[np.uintp(place)])) if place < len(text) else _NEWLINE


@kernel
def _digits(text: Array, place: int, number: int) -> tuple[int, int]:
    """`number` continued by the digits from `place`, and the place after them."""
    byte = _at(text, place)
    while byte >= _ZERO and byte <= _NINE:
        number, place = 10 * number + byte - _ZERO, place + 1
        byte = _at(text, place)
    return number, place


@kernel
def _sign(text: Array, place: int) -> tuple[int, int]:
    byte = _at(text, place)
    return 1 - 2 * (byte == _MINUS), place + (byte == _MINUS) + (byte == _PLUS)


@kernel
def _after_blanks(text: Array, place: int, over_lines: bool | np.bool_) -> int:
    while place < len(text) and _at(text, place) <= _SPACE:
        if _at(text, place) == _NEWLINE and not over_lines:
            break
        place += 1
    return place


@kernel
def _fill(text: Array, powers: Array, numbers: Array, zero: int) -> bool:
    """A whole number times a power of ten: exact up to 15 digits and 1e22, else within 2 ulp."""
    place = zero
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            sign, start = _sign(text, _after_blanks(text, place, column == 0))
            whole, place = _digits(text, start, zero)
            count, exponent = place - start, 0
            if _at(text, place) == _POINT:
                whole, end = _digits(text, place + 1, whole)
                count, exponent, place = count + end - place - 1, place + 1 - end, end
            if _at(text, place) | _LOWER_CASE == _E:
                direction, start = _sign(text, place + 1)
                power, place = _digits(text, start, zero)
                if not 0 < place - start < 4:
                    return False
                exponent += direction * power
            is_plain = 0 < count <= _MOST_DIGITS and -len(powers) < exponent < len(powers) - count
            if not is_plain or _at(text, place) > _SPACE:
                return False
            size = whole / powers[-exponent] if exponent < 0 else whole * powers[exponent]
            numbers[row, column] = sign * size
        if _at(text, _after_blanks(text, place, np.False_)) != _NEWLINE:
            return False
    return _after_blanks(text, place, np.True_) == len(text)
