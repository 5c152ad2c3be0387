"""The repairs that only Chat Completions needs: native keys that a server or a model refuses."""

from collections.abc import Callable, Collection
from typing import TypeVar

from msgspec.structs import replace

from jargo.messages import Image, Message, Native, Part, ToolResult
from jargo.options import Settings
from jargo.profiles.chat import SAMPLING_KEYS, ChatProfile
from jargo.repair.report import Report
from jargo.repair.settings import is_reasoning

_Item = TypeVar("_Item", Message, ToolResult)


def fit_extra(settings: Settings, profile: ChatProfile, report: Report) -> Settings:
    """Leave out the native keys that this model is known to refuse, as when a request was read for another."""
    if not settings.extra:
        return settings
    refused = set(profile.refused_keys)
    reasons = is_reasoning(settings.reasoning, profile)
    if profile.sampling == "never" or (profile.sampling == "without_reasoning" and reasons):
        refused |= SAMPLING_KEYS
    if not (settings.stream or settings.own_extra().get("stream")):
        refused.add("stream_options")
    kept = _without(settings.extra[0], refused.__contains__, report)
    return replace(settings, extra=kept and (kept,))


def repair_message(message: Message, profile: ChatProfile, report: Report) -> Message:
    parts = tuple(_repair_part(part, profile, report) for part in message.parts)
    return _with_keys(replace(message, parts=parts), profile.message_keys, report)


def _repair_part(part: Part, profile: ChatProfile, report: Report) -> Part:
    if type(part) is ToolResult:
        return _with_keys(part, profile.message_keys, report)
    if type(part) is Image and part.detail and part.detail not in profile.image_details:
        report.change("field-refused", f"the image's detail {part.detail!r} left out: this server has no such level")
        return replace(part, detail=None)
    return part


def _with_keys(item: _Item, allowed: Collection[str] | None, report: Report) -> _Item:
    if allowed is None or item.native is None:
        return item
    return replace(item, native=_without(item.native, lambda key: key not in allowed, report))


def _without(native: Native, is_refused: Callable[[str], bool], report: Report) -> Native | None:
    fields = native.fields
    for key in [key for key in fields if is_refused(key)]:
        del fields[key]
        report.change("field-refused", f"{key!r} left out: this model refuses it here")
    return Native.of(native.provider, fields) if fields else None
