"""Rewrite a normalised schema into the subset that a provider can decode strictly."""

import re
from collections import deque
from typing import Any

from jargo.schema.dialects import Subset
from jargo.schema.fitted import SchemaError
from jargo.schema.log import Log
from jargo.schema.loops import find_recursion
from jargo.schema.merge import NEVER, Merger, allow_null, implied_types, is_never, literals_of
from jargo.schema.shapes import Optionals, accepts_null
from jargo.schema.simplify import simplify, untuple
from jargo.schema.size import measure
from jargo.schema.tree import DEFS, KEYWORDS_OF_TYPE, Node, as_text, one_or_list, target, without

_KEYWORD = "strict-keyword"


class NotStrict(SchemaError):
    """The schema is outside the subset, for the reason that `code` names."""

    def __init__(self, code: str, cause: str, place: str) -> None:
        super().__init__(f"strict mode cannot express {cause} at {place}")
        self.code = code


class Restrictor:
    """Builds a new tree, so that the old one can still be sent without strict mode."""

    def __init__(self, root: Node, subset: Subset, log: Log, *, arguments: bool) -> None:
        self.optionals: Optionals = {}
        self._root = root
        self._subset = subset
        self._log = log
        self._arguments = arguments
        self._merger = Merger(root, log, _KEYWORD)
        self._nullable: dict[str, bool] = {}
        self._reached = {"#"}
        self._pending: deque[str] = deque()

    def run(self) -> Node:
        root = self._possible(without(self._root, "$defs"), "#", 1)
        done = {}
        while self._pending:
            ref = self._pending.popleft()
            done[ref] = self._possible(target(self._root, ref), ref, 2)
        defs = self._root.get("$defs", {})
        if done:
            root["$defs"] = {name: done[DEFS + name] for name in defs if DEFS + name in done}
        if unused := {name: node for name, node in defs.items() if DEFS + name not in done}:
            self._retire(root, unused)
        if not self._subset.recursion and (place := find_recursion(root)):
            raise NotStrict("strict-schema", "a recursive schema", place)
        sizes = measure(root) if self._subset.size_limits else {}
        for what, limit in self._subset.size_limits:
            if sizes[what] > limit:
                raise NotStrict("strict-size", f"more than {limit:,} {what}", "#")
        return root

    def _retire(self, root: Node, unused: dict[str, Node]) -> None:
        self._log.note("strict-ref", "dropped definitions that nothing refers to", "#/$defs")
        if set(re.findall(r'"#/\$defs/([^"]*)"', "".join(self._log.quoted))) & unused.keys():
            self._log.describe(root, "$defs", unused, _KEYWORD, "#")

    def _possible(self, node: Node, place: str, depth: int) -> Node:
        if (fitted := self._schema(node, place, depth)) is NEVER:
            raise NotStrict("strict-schema", "a schema that no value matches", place)
        return fitted

    def _schema(self, given: Node, place: str, depth: int) -> Node:
        node = simplify(given, self._merger, place, depth)
        if is_never(node):
            return NEVER
        if "anyOf" in node:
            branches = [self._schema(b, f"{place}/anyOf/{i}", depth + 1) for i, b in enumerate(node["anyOf"])]
            node["anyOf"] = self._without_never(branches, place)
            if not node["anyOf"]:
                return NEVER
        elif "$ref" not in node:
            self._typed(node, place, depth)
        self._demote_refused(node, place)
        return self._reference(node, place) if "$ref" in node else node

    def _without_never(self, branches: list[Node], place: str) -> list[Node]:
        if NEVER in branches:
            self._log.note(_KEYWORD, "dropped a branch that no value matches", place)
        return [branch for branch in branches if branch is not NEVER]

    def _reference(self, node: Node, place: str) -> Node:
        if (ref := node["$ref"]) not in self._reached:
            self._reached.add(ref)
            self._pending.append(ref)
        if len(node) == 1 or not self._subset.bare_refs:
            return node
        self._log.note("strict-ref", "moved $ref away from its siblings", place)
        return {**without(node, "$ref"), "anyOf": [{"$ref": ref}]}

    def _typed(self, node: Node, place: str, depth: int) -> None:
        types = implied_types(node)
        if not types:
            raise NotStrict("strict-untyped", "a value of any type", place)
        if "type" not in node and (
            self._subset.typed_literals or not literals_of(node) or {"object", "array"} & {*types}
        ):
            node["type"] = one_or_list(types)
            self._log.note("strict-untyped", "stated the type", place)
        own = {keyword for name in types for keyword in KEYWORDS_OF_TYPE[name]}
        for keyword in (*KEYWORDS_OF_TYPE["object"], *KEYWORDS_OF_TYPE["array"]):
            if keyword in node and keyword not in own:
                self._log.demote(node, keyword, _KEYWORD, place)
        if "object" in types:
            self._close(node, place)
            self._properties(node, place, depth)
        if "array" in types:
            self._items(node, place, depth)

    def _close(self, node: Node, place: str) -> None:
        extra = node.get("additionalProperties", node.get("unevaluatedProperties"))
        # An object that names no property is free-form, except at the root of a tool that takes no arguments.
        free_form = extra is None and not node.get("properties") and not (self._arguments and place == "#")
        if free_form or extra not in (None, False) or node.get("patternProperties"):
            raise NotStrict("strict-open-object", "an object with keys of any name", place)
        if node.get("additionalProperties") is not False or "properties" not in node:
            node.setdefault("properties", {})
            node["additionalProperties"] = False
            self._log.note("strict-open-object", "closed the object", place)

    def _properties(self, node: Node, place: str, depth: int) -> None:
        required = set(node.get("required", ()))
        if undeclared := required - node["properties"].keys():
            raise NotStrict("strict-untyped", f"the undeclared property {as_text(min(undeclared))}", place)
        properties = {}
        for name, child in node["properties"].items():
            fit = self._possible if name in required else self._schema
            if (fitted := fit(child, f"{place}/properties/{name}", depth + 1)) is NEVER:
                self._log.note(_KEYWORD, f"dropped the forbidden property {as_text(name)}", place)
            else:
                properties[name] = fitted
        optional = [name for name in properties if name not in required]
        if optional and self._subset.all_required:
            forced = [name for name in optional if not accepts_null(properties[name], self._root, self._nullable)]
            properties.update((name, allow_null(properties[name])) for name in forced)
            self.optionals[id(properties)] = (properties, tuple(optional), tuple(forced))
            node["required"] = list(properties)
            self._log.note("strict-required", "required every property, with null for one left out,", place)
        node["properties"] = properties

    def _items(self, node: Node, place: str, depth: int) -> None:
        untuple(node, self._merger, place, keep_prefix="prefixItems" in self._subset.keywords)
        if "prefixItems" in node:
            prefix = enumerate(node["prefixItems"])
            node["prefixItems"] = [self._possible(item, f"{place}/prefixItems/{i}", depth + 1) for i, item in prefix]
        node["items"] = self._possible(node.get("items") or {}, f"{place}/items", depth + 1)

    def _demote_refused(self, node: Node, place: str) -> None:
        for keyword in [keyword for keyword, value in node.items() if self._refuses(keyword, value)]:
            if keyword == "default" and node[keyword] is None:
                del node[keyword]
                self._log.note(_KEYWORD, "dropped a null default", place)
            else:
                self._log.demote(node, keyword, _KEYWORD, place)

    def _refuses(self, keyword: str, value: Any) -> bool:
        subset = self._subset
        if keyword == "format" and subset.formats is not None:
            return value not in subset.formats
        if keyword == "pattern" and subset.refused_regex:
            return re.search(subset.refused_regex, value) is not None
        if keyword == "minItems" and subset.max_min_items is not None:
            return bool(value > subset.max_min_items)
        if keyword in ("enum", "const"):
            return any(isinstance(literal, dict | list) for literal in literals_of({keyword: value}))
        return keyword not in subset.keywords
