"""Loops of references."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from jargo.schema.log import Log
from jargo.schema.tree import COMBINERS, DEFS, Node, walk, without

# Where a loop can be cut: the schema, its keyword and, for `required`, the name.
_Cut = tuple[Node, str, str]


def _definitions(root: Node) -> dict[str, Node]:
    return {"#": without(root, "$defs"), **{DEFS + name: node for name, node in root.get("$defs", {}).items()}}


def _find_cycle(graph: dict[str, Any]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def find_recursion(root: Node) -> str | None:
    """A definition that contains itself, if there is one."""
    graph = {ref: [n["$ref"] for n, _ in walk(node) if "$ref" in n] for ref, node in _definitions(root).items()}
    return next(iter(_find_cycle(graph)), None)


def break_loops(root: Node, log: Log, *, required: bool) -> None:
    """Cut each loop that reaches no value and, if `required`, each that a value would have to follow for ever."""
    nodes = {**_definitions(root), "#": root}
    graph = {ref: _edges(node, required) for ref, node in nodes.items()}
    while cycle := _find_cycle(graph):
        log.spend(cycle[0], 1 + len(graph) // 5)
        # Making a field optional loses less than dropping a reference.
        source, goal = min(reversed(list(pairwise(cycle))), key=lambda edge: graph[edge[0]][edge[1]][1] == "$ref")
        node, keyword, name = graph[source][goal]
        if keyword == "required":
            node["required"] = [other for other in node["required"] if other != name]
            log.describe(node, "required", [name], "schema-ref", source)
        else:
            log.demote(node, keyword, "schema-ref", source)
        graph[source] = _edges(nodes[source], required)


def _edges(node: Node, required: bool) -> dict[str, _Cut]:
    return dict(_unavoidable(node, required, None))


def _unavoidable(node: Node, required: bool, cut: _Cut | None) -> Iterator[tuple[str, _Cut]]:
    if "$ref" in node:
        yield node["$ref"], cut or (node, "$ref", "")
    for keyword in COMBINERS:
        for branch in node.get(keyword, ()):
            yield from _unavoidable(branch, required, cut)
    if required:
        for name in node.get("required", ()):
            yield from _unavoidable(node.get("properties", {}).get(name, {}), required, (node, "required", name))
        if node.get("minItems") and isinstance(node.get("items"), dict):
            yield from _unavoidable(node["items"], required, (node, "minItems", ""))
