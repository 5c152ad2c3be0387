"""Read and walk a schema, and keep the record of what was done to it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from jargo.schema.fitted import MAX_DEPTH, MAX_EXPANSION, Note, SchemaError

Node = dict[str, Any]

_BYTES_PER_SCHEMA = 100

DEFS = "#/$defs/"
UNIONS = ("anyOf", "oneOf")
COMBINERS = (*UNIONS, "allOf")
HOLDS_LIST = frozenset({*COMBINERS, "prefixItems"})
HOLDS_MAP = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs"})
HOLDS_ONE_OR_FLAG = frozenset({"additionalProperties", "unevaluatedProperties", "unevaluatedItems"})
HOLDS_ONE = HOLDS_ONE_OR_FLAG | {"items", "contains", "propertyNames", "not", "if", "then", "else", "contentSchema"}

_NUMBER_KEYWORDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
KEYWORDS_OF_TYPE: dict[str, tuple[str, ...]] = {
    "object": ("properties", "required", "additionalProperties", "patternProperties", "minProperties", "maxProperties"),
    "array": ("items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    "string": ("pattern", "minLength", "maxLength"),
    "number": _NUMBER_KEYWORDS,
    "integer": _NUMBER_KEYWORDS,
    "boolean": (),
    "null": (),
}
HOLDS_SCHEMAS = HOLDS_LIST | HOLDS_MAP | HOLDS_ONE
CONSTRAINTS = HOLDS_SCHEMAS.union(
    ("type", "enum", "const", "format", "$ref", "dependentRequired", "minContains", "maxContains"),
    *KEYWORDS_OF_TYPE.values(),
) - {"$defs"}
"""Every other keyword only annotates."""


def load(schema: bytes) -> Node:
    try:
        return msgspec.json.decode(schema, type=Node)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SchemaError(f"the schema is not a JSON object: {error}") from None


def as_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def types_of(node: Node) -> list[str]:
    named = node.get("type", [])
    return [named] if isinstance(named, str) else list(named)


def one_or_list(types: list[str]) -> str | list[str]:
    return types[0] if len(types) == 1 else types


def without(node: Node, *keywords: str) -> Node:
    return {key: value for key, value in node.items() if key not in keywords}


def walk(root: Node, place: str = "#") -> Iterator[tuple[Node, str]]:
    """Each schema under `root` with its place, parents first. References are not followed."""
    pending: list[tuple[Any, str]] = [(root, place)]
    while pending:
        node, place = pending.pop()
        if not isinstance(node, dict):
            continue
        yield node, place
        for key, value in reversed(node.items()):
            if key in HOLDS_MAP and isinstance(value, dict):
                pending += [(child, f"{place}/{key}/{name}") for name, child in reversed(value.items())]
            elif (key in HOLDS_LIST or key == "items") and isinstance(value, list):
                pending += [(value[i], f"{place}/{key}/{i}") for i in reversed(range(len(value)))]
            elif key in HOLDS_ONE:
                pending.append((value, f"{place}/{key}"))


def target(root: Node, ref: str) -> Node:
    """What a reference of a normalised schema points at."""
    found: Node = root if ref == "#" else root["$defs"][ref.removeprefix(DEFS)]
    return found


def unused_name(wanted: str, taken: Any, length: int = 200) -> str:
    name, count = wanted[:length], 1
    while name in taken:
        count += 1
        name = f"{wanted[: length - len(str(count)) - 1]}_{count}"
    return name


def add_description(node: Node, text: str) -> None:
    node["description"] = f"{node['description']}\n{text}" if node.get("description") else text


def check_depth(depth: int, place: str) -> None:
    if depth > MAX_DEPTH:
        raise SchemaError(f"the schema is nested more than {MAX_DEPTH} levels deep, at {place[:120]}...")


class Log:
    """The repairs of one fitting, and the expansion it has left."""

    def __init__(self, size: int) -> None:
        self.needed = False
        """Whether any repair was one that the provider insists on. If not, the original is sent."""
        self.quoted: list[str] = []
        """Constraints that became text, and may name definitions."""
        self._allowance = MAX_EXPANSION + size // 2
        self._repairs: dict[str, dict[tuple[str, str], bool]] = {}

    def note(self, code: str, what: str, place: str, *, lossy: bool = False, needed: bool = True) -> None:
        self.needed |= needed
        self._repairs.setdefault(code, {})[what, place] = lossy

    def describe(self, node: Node, keyword: str, value: Any, code: str, place: str) -> None:
        """Tell the model, in the description, what the provider will not take as a keyword."""
        self.spend_on(value, place)
        self.quoted.append(f"{keyword}: {as_text(value)}")
        add_description(node, self.quoted[-1])
        self.note(code, f"moved {as_text(keyword)} into the description", place, lossy=keyword in CONSTRAINTS)

    def demote(self, node: Node, keyword: str, code: str, place: str) -> None:
        self.describe(node, keyword, node.pop(keyword), code, place)

    def spend(self, place: str, amount: int = 1) -> None:
        self._allowance -= amount
        if self._allowance < 0:
            raise SchemaError(f"references and unions expand to more than {MAX_EXPANSION:,} schemas, at {place[:120]}")

    def spend_on(self, copied: Any, place: str) -> None:
        """Long text counts as many schemas, or a few references to it could fill the memory."""
        self.spend(place, 1 + len(msgspec.json.encode(copied)) // _BYTES_PER_SCHEMA)

    def notes(self) -> tuple[Note, ...]:
        return tuple(_summarise(code, repairs) for code, repairs in self._repairs.items())


def _summarise(code: str, repairs: dict[tuple[str, str], bool], shown: int = 3) -> Note:
    parts = [f"{what} at {place}" for what, place in sorted(repairs, key=lambda repair: not repairs[repair])[:shown]]
    if len(repairs) > shown:
        parts.append(f"and {len(repairs) - shown} more")
    return Note(code, "; ".join(parts), any(repairs.values()))
