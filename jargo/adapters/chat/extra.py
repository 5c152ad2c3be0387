"""The native keys that a caller lays over a body, made to agree with the model and with the other options.

Responses has the same rules under other keys, so it uses the functions that take no `ChatProfile`.
"""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from jargo.jsontext import Json
from jargo.options import Settings
from jargo.profiles import Profile
from jargo.profiles.chat import SAMPLING_KEYS, ChatProfile
from jargo.repair.report import Report
from jargo.repair.settings import is_reasoning

_LONGEST_CACHE_KEY = 64


def given_extra(settings: Settings, provider: str) -> Json:
    """One provider's keys, from settings that are not fitted yet."""
    return next((native.fields for native in settings.extra or () if native.provider == provider), {})


def value_at(fields: Any, *path: str) -> Any:
    for key in path:
        fields = fields.get(key) if type(fields) is dict else None
    return fields


def with_effort(settings: Settings, effort: Any, profile: Profile) -> Settings:
    """An effort in `extra` is what the model will get, so sampling and tools have to be fitted to it."""
    return replace(settings, reasoning=effort) if effort in profile.efforts else settings


def refuse_second_format(settings: Settings, given: Any, report: Report) -> None:
    if settings.output_schema and value_at(given, "type"):
        report.refuse("output_schema and a format in extra each say what to answer with; give one of them")


def refuses_sampling(settings: Settings, profile: Profile) -> bool:
    return profile.sampling == "never" or (profile.sampling != "always" and is_reasoning(settings.reasoning, profile))


def leave_out(fields: Json, keys: Iterable[str], report: Report) -> None:
    for key in sorted(fields.keys() & keys):
        del fields[key]
        report.change("field-refused", f"{key!r} left out: this model refuses it here")


def fit_cache_keys(body: Json, profile: Profile, report: Report) -> None:
    key, options = body.get("prompt_cache_key"), body.get("prompt_cache_options")
    if isinstance(key, str) and len(key) > _LONGEST_CACHE_KEY:
        body["prompt_cache_key"] = sha256(key.encode()).hexdigest()
        report.change("cache-key-hashed", f"prompt_cache_key hashed: the limit is {_LONGEST_CACHE_KEY} characters")
    if profile.assumed or type(options) is not dict:
        return
    if not profile.cache_marks:
        leave_out(body, ["prompt_cache_options"], report)
    elif options.get("ttl") not in profile.cache_ttls:
        leave_out(options, ["ttl"], report)


def as_options(settings: Settings, extra: Json, profile: ChatProfile, *, forced: bool) -> Settings:
    """The settings, with what `extra` says about reasoning and about a limit under a name that the model refuses."""
    limit = extra.get("max_tokens")
    if "max_tokens" in profile.refused_keys and type(limit) is int and 0 < limit < 2**31:
        settings = replace(settings, max_tokens=limit)
    if profile.reasoning_switch == "reasoning":
        return with_effort(settings, value_at(extra, "reasoning", "effort"), profile)
    effort = extra.get("reasoning_effort")
    switch = value_at(extra, "thinking", "type") if profile.reasoning_switch == "thinking" else None
    if switch == "disabled":
        effort = "none"
    elif switch == "enabled" and forced:  # Any level will do, since a forced tool turns it off.
        effort = "high"
    return with_effort(settings, effort, profile)


def repair_extra(body: Json, settings: Settings, profile: ChatProfile, report: Report) -> None:
    """Mend a Chat body that has `extra` laid over it, as when a request was read for another model."""
    refuse_second_format(settings, settings.own_extra().get("response_format"), report)
    refused = set(profile.refused_keys)
    if refuses_sampling(settings, profile):
        refused |= SAMPLING_KEYS
    if not body.get("stream"):
        refused.add("stream_options")
    if profile.may_refuse_n and body.get("n") == 1:
        refused.add("n")
    leave_out(body, refused, report)
    if profile.judge == "openai":
        fit_cache_keys(body, profile, report)
