"""What a valid value of each keyword looks like, and the other spellings that schemas arrive in."""

import re
from collections.abc import Callable
from typing import Any

from jargo.schema.tree import CONSTRAINTS, HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, KEYWORDS_OF_TYPE

_TYPE_SPELLINGS = {
    "string": "str text bytes date datetime uuid",
    "integer": "int int32 int64 long",
    "number": "float double decimal",
    "boolean": "bool",
    "array": "list tuple set frozenset sequence",
    "object": "dict map mapping",
    "null": "none nonetype",
}
_TYPE_NAMES = {word: name for name, words in _TYPE_SPELLINGS.items() for word in (name, *words.split())}
_ANY_TYPE = {"any", "type_unspecified", ""}

ALIASES = {
    # Gemini's SDK dumps keywords in snake case, and Vertex leaves the dollar off.
    **{
        re.sub("[A-Z]", r"_\g<0>", word).lower(): word
        for word in (*CONSTRAINTS, "propertyOrdering")
        if not word.islower()
    },
    "ref": "$ref",
}
COUNTS = frozenset(f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains"))
NUMBERS = frozenset(KEYWORDS_OF_TYPE["number"])


def read_types(value: Any) -> list[str] | None:
    """The JSON types that `value` names: empty for any type, None if it cannot be read."""
    spellings = value if isinstance(value, list) else [value]
    types = []
    for spelling in spellings:
        text = str(spelling).lower().replace("typing.", "").strip()
        if text.startswith("optional[") and text.endswith("]"):
            text = text[9:-1] + "|null"
        for word in re.sub(r"\[[^\[]*\]", "", text).split("|"):
            if (word := word.strip()) in _ANY_TYPE:
                return []
            if word not in _TYPE_NAMES:
                return None
            types.append(_TYPE_NAMES[word])
    return list(dict.fromkeys(types))


def is_regex(value: Any) -> bool:
    """Providers check a pattern by compiling it with Python's `re`, which lacks `\\p{L}` and `(?<name>`."""
    if not isinstance(value, str):
        return False
    # Doubled punctuation is escaped first, because `re` warns about it in a character class.
    quiet = re.sub(r"\\.|(?<=([\[&~|-]))(\1)", lambda found: "\\" + found[2] if found[2] else found[0], value)
    try:
        re.compile(quiet)
    except (re.error, OverflowError, RecursionError, ValueError):
        return False
    return True


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value) and len(set(value)) == len(value)


def _is(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kinds)


_TEXTS = ("title", "format", "$comment", "contentEncoding", "contentMediaType")
IS_VALID: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(_TEXTS, _is(str)),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly", "writeOnly"), _is(bool)),
    **dict.fromkeys(NUMBERS, is_number),
    **dict.fromkeys(COUNTS, lambda value: is_number(value) and value >= 0 and value == int(value)),
    **dict.fromkeys(HOLDS_ONE, _is(dict, bool, str)),
    **dict.fromkeys(HOLDS_MAP, _is(dict)),
    **dict.fromkeys((*HOLDS_LIST, "enum"), lambda value: isinstance(value, list) and bool(value)),
    "multipleOf": lambda value: is_number(value) and value > 0,
    "examples": _is(list),
    "pattern": is_regex,
    "patternProperties": lambda value: isinstance(value, dict) and all(map(is_regex, value)),
    "required": is_names,
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(is_names, value.values())),
    "$vocabulary": lambda value: False,
}
