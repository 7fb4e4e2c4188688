"""Users' functions: named by a config, given apart from it, and sent to workers."""

import pickle
import subprocess
import sys
import threading

import pytest

import pdfunc
from pdfunc.errors import CodeError, InputError, NotPortable
from pdfunc.user_code.code import Code
from pdfunc.user_code.functions import fingerprint
from tests.processes import ENVIRONMENT

FILE = """import numpy as np

def helper(x):
    return np.linalg.inv(np.full((1, 1), x))

def invert(x):
    return helper(x)[0, 0]

if __name__ == "__main__":
    raise SystemExit("run as a script")
"""


def _scaled(factor):
    return lambda x: factor * x


def test_an_exception_names_the_users_line_and_not_the_librarys(tmp_path):
    (tmp_path / "mine.py").write_text(FILE)
    invert = Code.of(tmp_path / "mine.py").function("invert")
    assert invert(4.0) == 0.25
    with pytest.raises(CodeError, match=r"mine\.py:4: invert raised LinAlgError: Singular"):
        invert(0.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def fit(:\n", r"mine\.py:1: "),
        ("\nimport absent_module\n", r"mine\.py:2: .*absent_module"),
        ("import sys\nsys.exit(2)\n", r"mine\.py:2: .*__main__"),
        ("def fits(): ...\n", "no function 'fit'; did you mean 'fits'"),
    ],
)
def test_a_file_that_cannot_serve_is_bad_input(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    code = Code.of(tmp_path / "mine.py")
    with pytest.raises(InputError, match=message):
        code.function("fit")


def test_functions_reach_a_process_that_has_neither_their_file_nor_their_module(tmp_path):
    (tmp_path / "mine.py").write_text(FILE)
    code = Code.of([tmp_path / "mine.py", _scaled(3), _scaled(5), _scaled])
    sent = pickle.dumps([*map(code.function, ("invert", "lambda", "lambda_2", "_scaled"))])
    (tmp_path / "mine.py").unlink()
    script = (
        "import pickle, sys; *fs, g = pickle.load(sys.stdin.buffer); "
        "print(*(f(2) for f in fs), g(2)(7), 'tests' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=sent, capture_output=True, env=ENVIRONMENT
    )
    assert done.stdout.split() == [b"0.5", b"6", b"10", b"14", b"False"], done.stderr


def test_a_function_that_cannot_travel_is_named():
    lock = threading.Lock()
    with pytest.raises(NotPortable, match="mine cannot be sent"):
        pickle.dumps(Code.of({"mine": lambda: lock}).function("mine"))


def test_a_closure_is_known_by_its_code_and_its_numbers():
    assert fingerprint(_scaled(3)) == fingerprint(_scaled(3)) != fingerprint(_scaled(5))
    assert fingerprint(lambda x: x + 1) != fingerprint(lambda x: x - 1)


def test_dir_lists_the_api():
    assert {"fit", "coverage", "load", "Run"} <= set(dir(pdfunc))
