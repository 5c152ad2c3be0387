"""The documents in a file: one JSON value, or one on each line."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from io import BufferedReader, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from msgspec import Struct

from jargo.cli.console import Exit, exit_for, remark
from jargo.errors import InputError, JargoError
from jargo.jsontext import well_formed
from jargo.limits import MAX_INPUT_BYTES
from jargo.reading import read_json

_LINE_SUFFIXES = (".jsonl", ".ndjson")


class Document(Struct, frozen=True):
    file: str
    line: int | None
    """Its number in a JSON Lines file."""
    text: str

    @property
    def place(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"

    def parse(self) -> Any:
        if not self.text.isascii() and well_formed(self.text) is not self.text:
            raise InputError("is not UTF-8 or UTF-16 text; save it as UTF-8")
        if not self.text.strip():
            raise InputError("is empty")
        return read_json(self.text)


def for_each_document(name: str, handle: Callable[[Document], Exit]) -> Exit:
    """Handle each document. One that fails is reported, and the rest go on."""
    worst = Exit.OK
    for document in documents(name):
        try:
            worst = max(worst, handle(document))
        except JargoError as error:
            remark(f"{document.place}: error: {error}")
            worst = max(worst, exit_for(error))
    return worst


def documents(name: str) -> Iterator[Document]:
    shown = "<stdin>" if name == "-" else name
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as opened:
        source = opened if isinstance(opened, BufferedReader) else BufferedReader(cast(Any, opened))
        encoding = json.detect_encoding(source.peek(4)[:4])
        # Bytes that do not decode become surrogates, so that only their own line is refused.
        text = TextIOWrapper(source, encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")
        numbered = enumerate(iter(lambda: _read_line(text, shown), ""), 1)
        head: list[tuple[int, str]] = []
        first_two = list(islice((line for _, line in _recorded(numbered, head) if line.strip()), 2))
        if first_two and (name.lower().endswith(_LINE_SUFFIXES) or _are_json_lines(first_two)):
            for number, line in _with_progress(chain(head, numbered)):
                if line.strip():
                    yield Document(shown, number, line)
        else:
            yield Document(shown, None, "".join(line for _, line in head) + text.read(MAX_INPUT_BYTES + 1))


def _read_line(text: TextIOWrapper, shown: str) -> str:
    line = text.readline(MAX_INPUT_BYTES + 1)
    if len(line) > MAX_INPUT_BYTES:
        raise InputError(f"has a line larger than {MAX_INPUT_BYTES // 2**20} MiB", shown)
    return line


def _recorded(lines: Iterable[tuple[int, str]], record: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for line in lines:
        record.append(line)
        yield line


def _are_json_lines(first_two: list[str]) -> bool:
    """Two lines of which the first is a whole value, or, if it is broken, the second is a whole conversation."""
    if len(first_two) < 2:
        return False
    first, second = (_parsed(line) for line in first_two)
    return first is not None or (first_two[0].strip() != "[" and isinstance(second, dict) and "role" not in second)


def _parsed(line: str) -> Any:
    try:
        return read_json(line)
    except InputError:
        return None


def _with_progress(lines: Iterable[tuple[int, str]]) -> Iterable[tuple[int, str]]:
    if not sys.stderr.isatty():
        return lines
    from tqdm import tqdm

    return tqdm(lines, unit=" lines", leave=False)
