"""Files that are often given as data but that pdfunc does not read, named for what they are."""

import re
from pathlib import Path

from pdfunc.errors import InputError

_START = 1 << 16  # bytes
_WORKBOOK = "a spreadsheet workbook, which pdfunc does not read; save the sheet as 'CSV UTF-8'"
_KINDS = {
    rb"\A\x1f\x8b": "compressed with gzip; unpack it first",
    rb"\A(BZh\d1AY|\xfd7zXZ)": "compressed; unpack it first",
    rb"\A\xd0\xcf\x11\xe0": _WORKBOOK,
    rb"(?s)\APK\x03\x04.*(xl/|\[Content_Types\]|opendocument\.spreadsheet)": _WORKBOOK,
    rb"\APK\x03\x04": "a zip archive; unpack it, and name one table in it",
    rb"(?s)\A.{257}ustar[\0 ]": "a tar archive; unpack it, and name one table in it",
    rb"\Aroot\0": "a ROOT file, which pdfunc does not read; download or save the table as CSV",
    rb"(?m)^BEGIN YODA_": "a YODA file, which pdfunc does not read; download the table as YAML",
    rb"(?im)^[ \t]*&data\b": (
        "an xFitter data file, which pdfunc does not read; use the same measurement from "
        "nnpdf-data or HEPData, or write it as a table with the columns x, value, error, add_NAME "
        "and mult_NAME (xFitter's errors are often percentages: write those as 3%)"
    ),
}


def refuse_foreign(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(_START)
    for pattern, kind in _KINDS.items():
        if re.search(pattern, start):
            raise InputError(f"{path}: is {kind}")
