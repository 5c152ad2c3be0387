"""Turn one conversation into the exact request each LLM provider takes, and read the answer back."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jargo.adapters.base import Adapter
from jargo.adapters.registry import adapter, targets
from jargo.adapters.setup import Setup
from jargo.context import LLMContext
from jargo.errors import (
    ConversionError,
    DecodeError,
    IncompleteReply,
    InputError,
    JargoError,
    ProviderError,
    Refusal,
    RetriesExhausted,
    TransportError,
)
from jargo.findings import Change, Problem
from jargo.messages import (
    Audio,
    CacheMark,
    Document,
    Image,
    LLMSpecificMessage,
    Message,
    Native,
    NativePart,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    Video,
)
from jargo.options import Options, OutputSchema
from jargo.profiles import MediaRule, Profile, Service, Spelling
from jargo.repair.report import Report
from jargo.reply import Answer, ReasoningDelta, Reply, TextDelta, ToolCallDelta, Usage
from jargo.request import Request
from jargo.tools import Tool, ToolChoice, ToolSpec, ToolsSchema

if TYPE_CHECKING:
    from jargo.redaction import redact

__all__ = [
    "Adapter",
    "Answer",
    "Audio",
    "CacheMark",
    "Change",
    "ConversionError",
    "DecodeError",
    "Document",
    "Image",
    "IncompleteReply",
    "InputError",
    "JargoError",
    "LLMContext",
    "LLMSpecificMessage",
    "MediaRule",
    "Message",
    "Native",
    "NativePart",
    "Options",
    "OutputSchema",
    "Problem",
    "Profile",
    "ProviderError",
    "Reasoning",
    "ReasoningDelta",
    "Refusal",
    "Reply",
    "Report",
    "Request",
    "RetriesExhausted",
    "Service",
    "Setup",
    "Spelling",
    "Text",
    "TextDelta",
    "Tool",
    "ToolCall",
    "ToolCallDelta",
    "ToolChoice",
    "ToolResult",
    "ToolSpec",
    "ToolsSchema",
    "TransportError",
    "Usage",
    "Video",
    "adapter",
    "redact",
    "targets",
]

# Loaded on first use, so that converting never waits for httpx, pydantic or a table of patterns.
_LAZY = {
    "redact": "jargo.redaction",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'jargo' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_LAZY[name]), name)
        return value
