"""Output that is safe for a terminal: nothing from a payload can move the cursor or reorder a line."""

import re
import sys
from enum import IntEnum

from jargo.errors import InputError, JargoError

_CONTROLS = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_IN_JSON = re.compile(f"[{_CONTROLS}]")  # An encoder has escaped the rest.
_IN_TEXT = re.compile(f"[\x00-\x1f{_CONTROLS}]")


class Exit(IntEnum):
    OK = 0
    FINDINGS = 1
    BAD_INPUT = 2
    INTERRUPTED = 130


def exit_for(error: JargoError) -> Exit:
    return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FINDINGS


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def print_json(encoded: bytes) -> None:
    if not encoded.isascii() or b"\x7f" in encoded:
        encoded = _IN_JSON.sub(_escaped, encoded.decode()).encode()
    sys.stdout.buffer.write(encoded + b"\n")


def print_line(text: str) -> None:
    sys.stdout.buffer.write(f"{_safe(text)}\n".encode())


def remark(text: str) -> None:
    if "tqdm" in sys.modules:  # A progress bar is showing, and must be redrawn below the remark.
        sys.modules["tqdm"].tqdm.write(_safe(text), file=sys.stderr)
    else:
        print(_safe(text), file=sys.stderr)


def _safe(text: str) -> str:
    return _IN_TEXT.sub(_escaped, text)
