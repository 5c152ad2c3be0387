"""Walking a JSON Schema, and the rules for one that hold on several providers."""

from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any
from urllib.parse import unquote

from jargo.checking.node import UNREADABLE, Node, show
from jargo.checking.shapes import NUMBER
from jargo.profiles.base import words

TYPES = words("object array string number integer boolean null")
COMBINERS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")

_HOLDS_ONE = words(
    "items additionalProperties not if then else contains propertyNames unevaluatedItems unevaluatedProperties"
)
_HOLDS_LIST = words("anyOf oneOf allOf prefixItems")
_HOLDS_NAMED = words("properties patternProperties dependentSchemas $defs definitions")


def members(schema: Node) -> Iterator[tuple[str, Node]]:
    """Each schema directly inside this one, with the keyword that holds it."""
    for keyword, value in schema.fields.items():
        if keyword in _HOLDS_NAMED:
            named = schema[keyword]
            yield from ((keyword, named[name]) for name in named.fields)
        elif keyword in _HOLDS_LIST or (keyword == "items" and type(value) is list):
            yield from ((keyword, item) for item in schema[keyword])
        elif keyword in _HOLDS_ONE:
            yield keyword, schema[keyword]


def walk(root: Node) -> list[Node]:
    """Every schema object in `root`, parents first. One that stands in several places comes once."""
    found, seen = [root] if type(root.value) is dict else [], {id(root.value)}
    for schema in found:
        for _, member in members(schema):
            if type(member.value) is dict and id(member.value) not in seen:
                seen.add(id(member.value))
                found.append(member)
    return found


def types_of(schema: Node) -> list[Any]:
    named = schema.fields.get("type")
    return named if type(named) is list else [] if named is None else [named]


def required_names(schema: Node) -> dict[str, Node]:
    return {name.value: name for name in schema["required"] if type(name.value) is str}


def resolve(root: Node, reference: str) -> Node | None:
    """What a `$ref` points at, if it is a pointer into `root`."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    node = root
    for token in unquote(reference).split("/")[1:]:
        if type(node.value) is list and token.isdecimal() and len(token) < 10 and int(token) < len(node.value):
            node = Node(node.value[int(token)], node.findings, node, int(token))
        elif not (node := node[token.replace("~1", "/").replace("~0", "~")]):
            return None
    return node


def find_loop(root: Node, follow: Callable[[Node], Iterable[Node]]) -> Node | None:
    """A `$ref` on a loop that is reached from the root, along references and the members that `follow` gives."""
    reached, nodes = [root], {id(root.value): root}
    edges: dict[int, list[int]] = {}
    for schema in reached:
        targets = [*follow(schema), resolve(root, schema.text("$ref") or "")]
        inner = {id(node.value): node for node in targets if node and node.fields}
        edges[id(schema.value)] = list(inner)
        reached += [nodes.setdefault(identity, node) for identity, node in inner.items() if identity not in nodes]
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as loop:
        return next(nodes[identity]["$ref"] for identity in loop.args[1] if nodes[identity].has("$ref"))
    return None


def check_root(root: Node, refused: Iterable[str] = ()) -> None:
    if type(root.value) is not dict:
        return
    if root.fields.get("type") != "object":
        root.flag("schema-root", 'The root of the schema does not have `type: "object"`.')
    for keyword in refused:
        if keyword in root.fields:
            root[keyword].flag("schema-root", f"The root of the schema has `{keyword}`.")


def _is_schema(value: Any) -> bool:
    return type(value) in (dict, bool) or value is UNREADABLE


def _are_names(value: Any) -> bool:
    return type(value) is list and all(type(name) is str for name in value) and len(set(value)) == len(value)


def _is_type(value: Any) -> bool:
    names = [value] if type(value) is str else value
    return _are_names(names) and bool(names) and TYPES.issuperset(names)


def _is_count(value: Any) -> bool:
    return type(value) in NUMBER and value >= 0 and value % 1 == 0


_FORMS: dict[str, tuple[Callable[[Any], bool], str]] = {
    keyword: (test, form)
    for keywords, test, form in [
        (["type"], _is_type, "a lower-case JSON type, or a list of them"),
        (["required"], _are_names, "a list of distinct names"),
        (_HOLDS_ONE, _is_schema, "one schema"),
        (_HOLDS_LIST, lambda v: type(v) is list and bool(v) and all(map(_is_schema, v)), "a list of schemas"),
        (_HOLDS_NAMED, lambda v: type(v) is dict and all(map(_is_schema, v.values())), "an object of schemas"),
        (words("enum examples"), lambda v: type(v) is list, "a list"),
        (words("title description pattern format $ref"), lambda v: type(v) is str, "a string"),
        (words("uniqueItems"), lambda v: type(v) is bool, "true or false"),
        (words("minimum maximum exclusiveMinimum exclusiveMaximum"), lambda v: type(v) in NUMBER, "a number"),
        (words("multipleOf"), lambda v: type(v) in NUMBER and v > 0, "a number above 0"),
        (words("minLength maxLength minItems maxItems minProperties maxProperties"), _is_count, "a count"),
    ]
    for keyword in keywords
}


def check_valid(schemas: list[Node], draft_7: bool = False) -> None:
    """Each keyword must have the form that draft 2020-12 gives it. Draft 7 also has a list as `items`."""
    for schema in schemas:
        for keyword, value in schema.fields.items():
            if keyword not in _FORMS or value is UNREADABLE or (draft_7 and keyword == "items" and type(value) is list):
                continue
            test, form = _FORMS[keyword]
            if not test(value):
                given = f", not {show(value)}" if keyword == "type" and type(value) is str else ""
                schema[keyword].flag("schema-invalid", f"`{keyword}` must be {form}{given}.")
