"""Repairs to the blocks that only Claude has. What earlier messages held is remembered in the report's features."""

from typing import cast

from msgspec.structs import replace

from jargo.adapters.anthropic import betas
from jargo.adapters.anthropic.citations import fit_citations
from jargo.adapters.anthropic.hosted import native_block, pair_hosted
from jargo.messages import Content, Message, NativePart, Part, Reasoning, Text, ToolResult
from jargo.profiles.anthropic import ClaudeProfile
from jargo.repair.report import Report
from jargo.tools import ToolSpec

_DECLARED = "declared:"
_UNMARKABLE = ("fallback", "mcp_tool_listing")


def note_declared(tools: tuple[ToolSpec, ...], report: Report) -> None:
    """Record what a `tool_reference` may name. It has a use only beside a search tool or a deferred one."""
    if any(tool.native for tool in tools):
        report.features |= {_DECLARED + tool.name for tool in tools}


def repair_message(message: Message, profile: ClaudeProfile, report: Report) -> Message:
    if message.native:
        betas.note_message(message.native.fields, report)
    if message.role == "assistant":
        message = pair_hosted(message, profile, report)
    return replace(message, parts=tuple([_repair_part(part, profile, report) for part in message.parts]))


def takes_mark(part: Part) -> bool:
    return type(part) is not Reasoning and native_block(part).get("type") not in _UNMARKABLE


def _repair_part(part: Part, profile: ClaudeProfile, report: Report) -> Part:
    if type(part) is ToolResult:
        content = (_repair_part(inner, profile, report) for inner in _fit_result_blocks(part, report))
        return replace(part, content=cast(tuple[Content, ...], tuple(content)))
    if block := native_block(part):
        if block.get("type") == "container_upload" and profile.host != "direct":
            return report.unsupported("file", "this host cannot see Anthropic's file store")
        betas.note_block(block, report)
    return fit_citations(part, block, profile, report)


def _fit_result_blocks(result: ToolResult, report: Report) -> list[Content]:
    """The result's content, with text for each block that cannot stand there."""
    content = list(result.content)
    blocks = [native_block(part) for part in content]
    only_searches = all(block.get("type") == "search_result" for block in blocks)
    for index, (part, block) in enumerate(zip(result.content, blocks, strict=True)):
        kind = block.get("type")
        if type(part) is not NativePart or not part.text:
            continue
        if kind == "search_result" and not only_searches:
            report.change("result-content", "a search result sent as text: it cannot be mixed with other content")
        elif kind == "tool_reference" and _DECLARED + block["tool_name"] not in report.features:
            report.change("tool-reference", f"a reference to {block['tool_name']!r} sent as text: it cannot be loaded")
        else:
            continue
        content[index] = Text(report.encodable(part.text), cache=part.cache)
    return content
