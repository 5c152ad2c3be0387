"""Measure a schema against the limits of strict mode."""

from jargo.schema.tree import UNIONS, Node, types_of, walk


def count_optional_and_unions(root: Node) -> tuple[int, int]:
    optional = unions = 0
    for node, _ in walk(root):
        optional += len(node.get("properties", {}).keys() - node.get("required", ()))
        unions += len(types_of(node)) > 1 or any(keyword in node for keyword in UNIONS)
    return optional, unions
