"""The spelling of names and ids, and names that come twice."""

import re
from collections.abc import Iterable
from functools import lru_cache

from jargo.checking.node import Node, show
from jargo.profiles.base import Spelling


def check_spelling(name: Node, spelling: Spelling, code: str) -> None:
    word = name.value
    if type(word) is not str:
        return
    if not spelling.min_length <= len(word) <= spelling.max_length:
        least, most = spelling.min_length, spelling.max_length
        allowed = least if least == most else f"at least {least}" if len(word) < least else f"at most {most}"
        name.flag(code, f"It has {len(word):,} characters, and must have {allowed}.")
    elif stray := _outside(spelling.alphabet).search(word):
        name.flag(code, f"{show(word)} has {stray[0]!r}, which is outside [{spelling.alphabet}].")
    elif spelling.first and _outside(spelling.first).match(word):
        name.flag(code, f"{show(word)} does not start with one of [{spelling.first}].")


@lru_cache(maxsize=32)
def _outside(alphabet: str) -> re.Pattern[str]:
    return re.compile(f"[^{alphabet}]")


def distinct(names: Iterable[Node], code: str | None = None) -> dict[str, Node]:
    """The first place of each name. With a code, each later place is reported."""
    first: dict[str, Node] = {}
    for name in names:
        if type(name.value) is str and first.setdefault(name.value, name) is not name and code:
            name.flag(code, f"{show(name.value)} is already used at {first[name.value].path}.")
    return first
