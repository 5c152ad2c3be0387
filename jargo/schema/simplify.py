"""Reduce one schema to what the narrow dialects share: a reference, a bare `anyOf`, or plain keywords."""

from jargo.schema.merge import NEVER, Merger, any_of, is_never
from jargo.schema.tree import CONSTRAINTS, Node, add_description, check_depth, without


def simplify(node: Node, merger: Merger, place: str, depth: int) -> Node:
    """A copy of `node`, simplified at its own level only. One that no value matches comes back as `NEVER`."""
    check_depth(depth, place)
    constraints = node.keys() & CONSTRAINTS
    if constraints == {"$ref"}:
        merger.log.spend_on(node, place)
        return dict(node)
    if constraints == {"allOf"} and len(node["allOf"]) == 1:
        merger.log.note(merger.code, "unwrapped allOf", place)
        merger.log.spend_on(without(node, "allOf"), place)
        return annotate(simplify(node["allOf"][0], merger, place, depth + 1), without(node, "allOf"))
    if constraints & {"$ref", "allOf"}:
        merger.log.note(merger.code, "merged the parts of the schema", place)
    node = merger.flatten(node, place, depth)
    if "oneOf" in node and "anyOf" not in node:
        merger.log.note(merger.code, "wrote oneOf as anyOf", place)
        node["anyOf"] = node.pop("oneOf")
    if is_never(node):
        return NEVER
    if "anyOf" not in node:
        return node
    shared = {key: value for key, value in node.items() if key in CONSTRAINTS and key != "anyOf"}
    if not shared:
        return node
    merger.log.note(merger.code, "copied the keywords beside anyOf into its branches", place)
    return {**without(node, *shared), "anyOf": [{"allOf": [branch, shared]} for branch in node["anyOf"]]}


def annotate(node: Node, annotations: Node) -> Node:
    """`node` under the annotations of the schema that holds it. Both descriptions are kept."""
    merged = {**node, **annotations}
    if node.get("description") and annotations.get("description") not in (None, node["description"]):
        add_description(merged, node["description"])
    return merged


def untuple(node: Node, merger: Merger, place: str, *, keep_prefix: bool) -> None:
    """Give a tuple an `items` schema, which covers its fixed positions too unless those can stay."""
    prefix, rest = node.get("prefixItems", []), node.get("items", {})
    if rest is False:
        node["maxItems"] = min(len(prefix), node.get("maxItems", len(prefix)))
    if not prefix or (keep_prefix and rest):
        return
    closed = node.get("maxItems", len(prefix) + 1) <= len(prefix)
    node["items"] = any_of(prefix if closed else [*prefix, rest])
    merger.log.note(merger.code, "gave the tuple an items schema", place)
    if not keep_prefix:
        merger.log.demote(node, "prefixItems", merger.code, place)
