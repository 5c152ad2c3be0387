"""The calls and results of Anthropic's own tools, which both stand in assistant messages and must come in pairs."""

from msgspec.structs import replace

from jargo.jsontext import Json, snapshot
from jargo.messages import Message, Native, NativePart, Part, Text
from jargo.profiles.anthropic import ClaudeProfile
from jargo.repair.report import Report

HOSTED_CALLS = ("server_tool_use", "mcp_tool_use")
TOOL_CHANGES = ("tool_addition", "tool_removal")
_OPEN = "hosted-call:"


def native_block(part: Part) -> Json:
    """The block of a native part, and nothing for any other part."""
    return part.native.fields if type(part) is NativePart and part.native else {}


def pair_hosted(message: Message, profile: ClaudeProfile, report: Report) -> Message:
    """Mend half a pair, and leave out the work of tools that this host does not run.

    A call may stay open in a paused turn, or beside a call to one of the caller's tools. The next reply has its result.
    """
    blocks = [native_block(part) for part in message.parts]
    if not any(blocks):
        return message
    answered = {str(block["tool_use_id"]) for block in blocks if "tool_use_id" in block}
    may_stay_open = message.paused or bool(message.tool_calls)
    called: set[str] = set()
    parts: list[Part] = []
    for part, block in zip(message.parts, blocks, strict=True):
        is_call = block.get("type") in HOSTED_CALLS
        call_id = str(block.get("id" if is_call else "tool_use_id"))
        if not is_call and "tool_use_id" not in block:
            parts.append(part)
        elif not profile.hosts_tool(
            tool := str(block.get("name" if block.get("type") == "server_tool_use" else "type"))
        ):
            report.change("platform", f"a {tool} block left out: this host does not run the tool", lossy=True)
        elif is_call and (call_id in answered or may_stay_open):
            called.add(call_id)
            parts.append(part)
        elif is_call:
            parts.append(_as_text(part, block, report))
        elif call_id in called or _OPEN + call_id in report.features:
            parts.append(part)
        else:
            report.change("server-pair", f"a {block.get('type')} block left out: its call is gone", lossy=True)
    for call_id in called - answered:
        report.uses(_OPEN + call_id)
    return replace(message, parts=tuple(parts), paused=message.paused and len(parts) == len(blocks))


def _as_text(part: Part, call: Json, report: Report) -> Text:
    report.change("server-pair", f"a call to {call.get('name')!r} sent as text: it has no result")
    return Text(
        f"[{call.get('name')} was called with {snapshot(call.get('input'))} and gave no result]", cache=part.cache
    )


def settle_hosted(message: Message, owed: dict[str, Part], provider: str) -> tuple[tuple[Part, ...], dict[str, Part]]:
    """See `FormatRules.settle_hosted_calls`."""
    unsettled = dict(owed)
    still_open: dict[str, Part] = {}
    for part in message.parts:
        fields = part.native.fields if part.native else {}
        if fields.get("type") in HOSTED_CALLS:
            still_open[str(fields.get("id"))] = NativePart(native=Native.of(provider, _failure(fields)))
        elif "tool_use_id" in fields:
            unsettled.pop(str(fields["tool_use_id"]), None)
            still_open.pop(str(fields["tool_use_id"]), None)
        elif type(caller := fields.get("caller")) is dict and (running := str(caller.get("tool_id"))) in unsettled:
            still_open[running] = unsettled.pop(running)  # Hosted code is still running, and has called a tool again.
    return tuple(unsettled.values()), still_open


def _failure(call: Json) -> Json:
    """The result that Claude's own tool gives when it could not run."""
    if call["type"] == "mcp_tool_use":
        return {"type": "mcp_tool_result", "tool_use_id": call.get("id"), "is_error": True, "content": "unavailable"}
    name = str(call.get("name"))
    kind = "tool_search_tool_result" if name.startswith("tool_search_tool") else f"{name}_tool_result"
    error = {"type": f"{kind}_error", "error_code": "unavailable"}
    return {"type": kind, "tool_use_id": call.get("id"), "content": error}
