"""The walk that copies a payload into plain JSON data, masking as it goes."""

import json
import re
from typing import Any

from jargo.redaction import content
from jargo.redaction.blobs import sniff, summarize_base64, summarize_bytes
from jargo.redaction.fields import SECRET, Role, carried_role, declared_type, is_public_header, looks_random, role_of
from jargo.redaction.objects import unwrap
from jargo.redaction.text import mask_secrets

MAX_DEPTH = 100
# A few shared references can stand for an exponentially large tree.
MAX_REPEATED_ITEMS = 500_000

_SCHEMA_MAPS = frozenset({"properties", "$defs", "definitions"})
_HEADER_MAPS = ("headers", "Headers")
_MEDIA_HINTS = ('"data', '"bytes"', '"blob"', 'data"', "64", "audio", "ignature", "eaders", "ncrypted", "\\u00")
_MASK = r"<(?:secret|[\w/.+-]+, \d+ bytes, sha256:\w{8})>"


def redact(payload: object, *, max_text: int | None = None, hide_content: bool = False) -> Any:
    """A copy of `payload` as plain JSON data, with media summarized and credentials masked. It never raises.

    Args:
        payload: A request, reply, event or part of one: containers, JSON text or bytes, or an SDK's objects.
        max_text: Cut text to this many characters, after masking. Roles, types, names and ids stay whole.
        hide_content: Replace all that is not structure with its size.
    """
    if isinstance(payload, str | bytes | bytearray):
        payload = _parse_json(payload) or payload
    return _Redactor(max_text, hide_content).copy(payload, "", 0)


def _parse_json(text: str | bytes | bytearray) -> Any:
    """The object or array in `text`, or None. The standard parser also takes NaN and lone surrogates."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict | list) else None


class _Redactor:
    """The options and the memory of one call."""

    def __init__(self, max_text: int | None, hide_content: bool) -> None:
        self.max_text = None if max_text is None else max(max_text, 0)
        self.hide_content = hide_content
        self.masks_only = max_text is None and not hide_content
        self.names: dict[str, tuple[str, Role | None]] = {}
        self.ancestors: set[int] = set()
        self.visited: dict[int, object] = {}  # Holding each object keeps its id from being reused.
        self.repeated_items = 0

    def copy(self, value: Any, name: str, depth: int) -> Any:
        """The redacted form of `value`, which stands under the field `name`."""
        try:
            plain = value
            kind = type(value)
            if kind is not dict and kind is not list and kind is not str:
                plain = unwrap(value)
                kind = type(plain)
            if kind is dict or kind is list:
                return self._copy_container(plain, id(value), name, depth + 1, value)
            if kind is str:
                return self._copy_text(plain, name, depth)
            return self._copy_bytes(plain, name, depth) if kind is bytes else plain
        except Exception:  # Foreign objects can raise anything, and logging must not fail the caller.
            return "<unreadable>"

    def _copy_container(self, plain: Any, identity: int, name: str, depth: int, source: object) -> Any:
        if depth > MAX_DEPTH:
            return "<nested too deep>"
        if identity in self.visited:
            if identity in self.ancestors:
                return "<cycle>"
            self.repeated_items += len(plain)
            if self.repeated_items > MAX_REPEATED_ITEMS:
                return "<repeated>"
        self.visited[identity] = source
        self.ancestors.add(identity)
        try:
            if type(plain) is dict:
                return self._copy_fields(plain, name, depth)
            if not name or name.endswith(_HEADER_MAPS):
                return [self._copy_possible_header(item, name, depth) for item in plain]
            return [self.copy(item, name, depth) for item in plain]
        finally:
            self.ancestors.discard(identity)

    def _copy_fields(self, block: dict[Any, Any], parent: str, depth: int) -> dict[str, Any]:
        copied: dict[str, Any] = {}
        names = self.names
        are_headers = parent.endswith(_HEADER_MAPS)
        are_schemas = parent in _SCHEMA_MAPS
        for key, value in block.items():
            name, role = (type(key) is str and names.get(key)) or self._read_key(key)
            if are_headers and not is_public_header(name):
                value = SECRET
            elif are_schemas and type(value) is dict:
                # A property may have any name, which says nothing about its schema.
                value = self.copy(value, "schema", depth)
            elif role is not None and (mask := _mask_field(name, role, value, block, parent)):
                value = mask
            elif self.hide_content and value is not None and content.is_free_form(name, value, block, parent):
                value = content.hide(unwrap(value))
            elif type(value) is str:
                value = self._copy_text(value, name, depth)
            else:
                value = self.copy(value, name, depth)
            # Masked keys, and keys such as 1 and "1", can come out equal.
            copied[f"{name} #{len(copied)}" if name in copied else name] = value
        return copied

    def _read_key(self, key: object) -> tuple[str, Role | None]:
        if type(key) is str:
            known = self.names[key] = mask_secrets(key), role_of(key)
            return known
        plain = _Redactor(None, self.hide_content).copy(key, "name", 0)
        return self._read_key(plain if isinstance(plain, str) else json.dumps(plain))

    def _copy_possible_header(self, item: Any, parent: str, depth: int) -> Any:
        """HTTP libraries also keep headers as a list of pairs."""
        if isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str | bytes):
            name, role = self._read_key(item[0])
            if role is Role.SECRET or (parent and not is_public_header(name)):
                return [self._copy_text(name, "name", depth), SECRET]
        if parent and isinstance(item, dict) and "value" in item:
            return self.copy({**item, "value": SECRET}, "header", depth)
        return self.copy(item, parent, depth)

    def _copy_bytes(self, data: bytes, name: str, depth: int) -> Any:
        """Bodies and headers are text; any other bytes are media."""
        if sniff(data) or re.search(rb"[\x00-\x08\x0e-\x1f]", data):
            return summarize_bytes(data)
        try:
            return self.copy(_parse_json(data) or data.decode(), name, depth)
        except UnicodeDecodeError:
            return summarize_bytes(data)

    def _copy_text(self, text: str, name: str, depth: int) -> str:
        if text.startswith(("{", "[")) and not self.hide_content:
            text = self._mask_inside_json(text, depth)
        masked = mask_secrets(text)
        if self.masks_only or not text:
            return masked
        limit = 0 if self.hide_content else self.max_text or 0
        if len(masked) <= limit or content.is_structure(name, masked) or re.fullmatch(_MASK, masked):
            return masked
        return content.hide(text) if self.hide_content else f"{masked[:limit]}<{len(masked) - limit} more chars>"

    def _mask_inside_json(self, text: str, depth: int) -> str:
        """Tool arguments and results are JSON in a string. It is rewritten only if something in it is masked."""
        if any(hint in text for hint in _MEDIA_HINTS) and (parsed := _parse_json(text)):
            masked = _Redactor(None, False).copy(parsed, "", depth)
            if masked != parsed:
                return json.dumps(masked, ensure_ascii=False)
        return text


def _mask_field(name: str, role: Role, value: Any, block: dict[Any, Any], parent: str) -> Any:
    """What stands in for a field whose name is telling, or None if this value is harmless."""
    if role is Role.CARRIER and name == "content" and not parent.startswith("audio"):
        return None
    if type(value) is not str:
        value = unwrap(value)
    if type(value) is list and role is not Role.CARRIER and all(isinstance(item, str | bytes) for item in value):
        masks = [_mask_field(name, role, item, block, parent) for item in value]
        return [mask or SECRET for mask in masks] if any(masks) else None
    if role is Role.SECRET:
        return SECRET if value and type(value) in (str, bytes, int) else _mask_secret_object(value)
    if not value or not isinstance(value, str | bytes) or (isinstance(value, str) and re.fullmatch(_MASK, value)):
        return None
    if role is Role.TOKEN:
        is_logprob = "logprob" in block or "logProbability" in block or "log_probability" in block
        return SECRET if not is_logprob and (isinstance(value, bytes) or looks_random(value)) else None
    found = carried_role(name, value, block, parent) if role is Role.CARRIER else role
    if found is None:
        return None
    kind = "signature" if found is Role.OPAQUE else declared_type(block)
    return summarize_bytes(value, kind) if isinstance(value, bytes) else summarize_base64(value, kind)


def _mask_secret_object(value: Any) -> dict[str, str] | None:
    """Realtime wraps its client secret as {"value", "expires_at"}."""
    return {"value": SECRET} if type(value) is dict and "value" in value else None
