"""Measure a schema against the limits of strict mode."""

from jargo.schema.merge import literals_of
from jargo.schema.tree import UNIONS, Node, target, types_of, walk


def count_optional_and_unions(root: Node) -> tuple[int, int]:
    optional = unions = 0
    for node, _ in walk(root):
        optional += len(node.get("properties", {}).keys() - node.get("required", ()))
        unions += len(types_of(node)) > 1 or any(keyword in node for keyword in UNIONS)
    return optional, unions


def measure(root: Node) -> dict[str, int]:
    """The totals that `Subset.size_limits` names."""
    nodes = [node for node, _ in walk(root)]
    names = [name for node in nodes for name in node.get("properties", ())]
    literals = [str(literal) for node in nodes for literal in literals_of(node)]
    return {
        "levels": _levels(root, root, {"#": 0}),
        "properties": len(names),
        "enum values": sum(len(node.get("enum", ())) for node in nodes),
        "characters": sum(map(len, (*names, *literals, *root.get("$defs", ())))),
    }


def _levels(node: Node, root: Node, known: dict[str, int]) -> int:
    """Objects within objects, through references. A recursive one counts once."""
    if ref := node.get("$ref"):
        if ref not in known:
            known[ref] = 0
            known[ref] = _levels(target(root, ref), root, known)
        return known[ref]
    children = [*node.get("properties", {}).values(), *node.get("anyOf", ()), *node.get("prefixItems", ())]
    children += [node["items"]] if "items" in node else []
    return ("properties" in node) + max((_levels(child, root, known) for child in children), default=0)
