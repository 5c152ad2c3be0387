"""Record where strict mode made optional fields required, in the form that `ValueMap` walks."""

from jargo.schema.merge import implied_types, literals_of
from jargo.schema.tree import UNIONS, Node, target, types_of, walk
from jargo.schema.values import Shape

# By the id of a `properties` dict, which copies of its schema share: the dict itself (held so that the id stays
# its own), its optional names, and those of them for which null was not allowed.
Optionals = dict[int, tuple[Node, tuple[str, ...], tuple[str, ...]]]


def accepts_null(node: Node, root: Node, known: dict[str, bool]) -> bool:
    """`known` remembers the answer for each reference."""
    if (ref := node.get("$ref")) and ref not in known:
        known[ref] = False
        known[ref] = accepts_null(target(root, ref), root, known)
    types = types_of(node) if node.keys() & {*UNIONS, "allOf", "$ref"} else implied_types(node)
    return (
        (not ref or known[ref])
        and (not types or "null" in types)
        and None in (literals_of(node) or [None])
        and node.get("not") != {}
        and all(accepts_null(part, root, known) for part in node.get("allOf", ()))
        and all(any(accepts_null(b, root, known) for b in node[keyword]) for keyword in UNIONS if keyword in node)
    )


def shapes_of(root: Node, optionals: Optionals) -> tuple[Shape, ...]:
    if not optionals:
        return ()
    nodes = [node for node, _ in walk(root)]
    index = {id(node): i for i, node in enumerate(nodes)}

    def shape(node: Node) -> Shape:
        branches = [target(root, node["$ref"])] if "$ref" in node else node.get("anyOf", ())
        _, optional, forced = optionals.get(id(node.get("properties")), (None, (), ()))
        return Shape(
            types=tuple(implied_types(node)),
            literals=tuple(literals_of(node)),
            branches=tuple(index[id(branch)] for branch in branches),
            fields=tuple((name, index[id(child)]) for name, child in node.get("properties", {}).items()),
            optional=optional,
            null_means_absent=forced,
            prefix=tuple(index[id(item)] for item in node.get("prefixItems", ())),
            items=index.get(id(node.get("items"))),
        )

    return tuple(map(shape, nodes))
