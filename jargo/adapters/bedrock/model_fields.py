"""The model's own keys, which Converse passes through unread: reasoning for each family, and Claude's tool choice."""

from typing import Any

from jargo.adapters.anthropic.thinking import thinking_fields
from jargo.jsontext import Json
from jargo.options import Settings
from jargo.profiles.bedrock import BedrockProfile
from jargo.tools import ToolChoice, read_tool_choice

MODEL_FIELDS = "additionalModelRequestFields"


def reasoning_fields(settings: Settings, profile: BedrockProfile) -> Json:
    effort = settings.reasoning
    if effort is None:
        return {}
    if claude := profile.claude_rules():
        return thinking_fields(settings, claude)
    if profile.effort_key == "reasoning":
        return {"reasoning": {"effort": effort}}
    if profile.effort_key == "reasoningConfig":
        config = {"type": "disabled"} if effort == "none" else {"type": "enabled", "maxReasoningEffort": effort}
        return {"reasoningConfig": config}
    return {profile.effort_key or "reasoning_effort": effort}


def take_reasoning(fields: Json, profile: BedrockProfile) -> Any:
    """The `reasoning` option that writes some of `fields` exactly. Those are taken out, and the rest stay native."""
    candidates: list[Any] = list(profile.efforts)
    match fields:
        case {"thinking": {"budget_tokens": int(budget)}} if profile.claude and 0 < budget < 2**31:
            candidates = [budget]
    for candidate in candidates:
        written = reasoning_fields(Settings(reasoning=candidate), profile)
        if all(fields.get(key) == value for key, value in written.items()):
            for key in written:
                del fields[key]
            return candidate
    return None


def take_claude_choice(fields: Json, options: Json) -> ToolChoice | None:
    """Take out Claude's own `tool_choice`. Its parallel switch goes to `options`."""
    native: Any = fields.get("tool_choice")
    match native:
        case {"type": "auto" | "any" | "none"} | {"type": "tool", "name": str()}:
            if type(serial := native.get("disable_parallel_tool_use")) is bool:
                options["parallel_tool_calls"] = not serial
            return read_tool_choice(fields.pop("tool_choice"))
    return None
