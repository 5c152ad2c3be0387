"""Combine schemas. Nothing here changes its arguments, so the results may share parts with them."""

from typing import Any

from jargo.schema.log import Log
from jargo.schema.tree import (
    COMBINERS,
    CONSTRAINTS,
    HOLDS_SCHEMAS,
    Node,
    add_description,
    as_text,
    check_depth,
    one_or_list,
    target,
    types_of,
    without,
)
from jargo.schema.values import JSON_TYPES

NEVER: Node = {"not": {}}
_NULL = {"type": "null"}


def is_never(node: Node) -> bool:
    return node.get("not") == {}


def literals_of(node: Node) -> list[Any]:
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def implied_types(node: Node) -> list[str]:
    """The types a node names or, failing that, was plainly written for."""
    if "type" in node:
        return types_of(node)
    if literals := literals_of(node):
        return list(dict.fromkeys(JSON_TYPES[type(literal)] for literal in literals))
    if node.keys() & {"properties", "required", "additionalProperties", "patternProperties"}:
        return ["object"]
    return ["array"] if node.keys() & {"items", "prefixItems"} else []


def any_of(branches: list[Node]) -> Node:
    distinct = list({as_text(branch): branch for branch in branches}.values())
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def allow_null(node: Node) -> Node:
    constraints = {key: value for key, value in node.items() if key in CONSTRAINTS}
    if constraints.keys() == {"anyOf"}:
        return node if _NULL in node["anyOf"] else {**node, "anyOf": [*node["anyOf"], dict(_NULL)]}
    if constraints.keys() & {*COMBINERS, "$ref", "const", "not", "if"}:
        return {**without(node, *constraints), "anyOf": [constraints, dict(_NULL)]}
    widened = dict(node)
    if "type" in node and "null" not in types_of(node):
        widened["type"] = [*types_of(node), "null"]
    if "enum" in node and None not in node["enum"]:
        widened["enum"] = [*node["enum"], None]
    return widened


class Merger:
    """Folds `allOf` and `$ref` into plain keywords. Where two parts disagree, one goes into the description."""

    def __init__(self, root: Node, log: Log, code: str) -> None:
        self.root = root
        self.log = log
        self.code = code

    def flatten(self, node: Node, place: str, depth: int) -> Node:
        """A copy of `node` with no `$ref` or `allOf` of its own."""
        check_depth(depth, place)
        self.log.spend_on(_own_text(node), place)
        parts = [without(target(self.root, node["$ref"]), "$defs")] if "$ref" in node else []
        merged = without(node, "$ref", "allOf")
        for part in (*parts, *node.get("allOf", ())):
            merged = self._both(merged, self.flatten(part, place, depth + 1), place)
        return merged

    def _both(self, first: Node, second: Node, place: str) -> Node:
        self.log.spend(place, len(second.get("properties", ())) + len(first.get("properties", ())) // 20)
        merged = dict(first)
        for key, value in second.items():
            if key not in merged:
                merged[key] = value
            elif merged[key] != value:
                self._reconcile(merged, key, value, place)
        return merged

    def _reconcile(self, merged: Node, key: str, value: Any, place: str) -> None:
        held = merged[key]
        if key == "properties":
            shared = {
                name: {"allOf": [held[name], value[name]]}
                for name in value
                if held.get(name, value[name]) != value[name]
            }
            merged[key] = {**held, **value, **shared}
        elif key == "required":
            merged[key] = list(dict.fromkeys((*held, *value)))
        elif key == "type":
            common = _common_types(types_of(merged), types_of({key: value}))
            merged.update({key: one_or_list(common)} if common else NEVER)
        elif key == "description":
            add_description(merged, value)
        elif key in CONSTRAINTS and key.lower().removeprefix("exclusive").startswith(("min", "max")):
            merged[key] = (max if "min" in key.lower() else min)(held, value)
        elif key == "not" and value == {}:
            merged[key] = value
        elif key != "title":
            self.log.describe(merged, key, value, self.code, place)


def _own_text(node: Node) -> list[Any]:
    """What a copy of `node` repeats, its subschemas aside: they are counted when their turn comes."""
    return [*node.get("properties", ()), *(entry for entry in node.items() if entry[0] not in HOLDS_SCHEMAS)]


def _common_types(first: list[str], second: list[str]) -> list[str]:
    def covers(types: list[str], name: str) -> bool:
        return name in types or (name == "integer" and "number" in types)

    return [name for name in dict.fromkeys(first + second) if covers(first, name) and covers(second, name)]
