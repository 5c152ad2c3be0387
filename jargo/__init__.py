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
    from jargo.caching import CacheMiss, cache_diff
    from jargo.calls import Call, Catalog, Parameter, RawDriver, Selection, TextDriver, achoose, choose, selection
    from jargo.client import AsyncClient, Attempt, Client, FailedField, Observer
    from jargo.redaction import redact
    from jargo.tokens import estimate_tokens

__all__ = [
    "Adapter",
    "Answer",
    "AsyncClient",
    "Attempt",
    "Audio",
    "CacheMark",
    "CacheMiss",
    "Call",
    "Catalog",
    "Change",
    "Client",
    "ConversionError",
    "DecodeError",
    "Document",
    "FailedField",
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
    "Observer",
    "Options",
    "OutputSchema",
    "Parameter",
    "Problem",
    "Profile",
    "ProviderError",
    "RawDriver",
    "Reasoning",
    "ReasoningDelta",
    "Refusal",
    "Reply",
    "Report",
    "Request",
    "RetriesExhausted",
    "Selection",
    "Service",
    "Setup",
    "Spelling",
    "Text",
    "TextDelta",
    "TextDriver",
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
    "achoose",
    "adapter",
    "cache_diff",
    "choose",
    "estimate_tokens",
    "redact",
    "selection",
    "targets",
]

# Loaded on first use, so that converting never waits for httpx, pydantic or a table of patterns.
_LAZY = {
    "Call": "jargo.calls",
    "Catalog": "jargo.calls",
    "Parameter": "jargo.calls",
    "RawDriver": "jargo.calls",
    "Selection": "jargo.calls",
    "TextDriver": "jargo.calls",
    "achoose": "jargo.calls",
    "choose": "jargo.calls",
    "selection": "jargo.calls",
    "AsyncClient": "jargo.client",
    "Attempt": "jargo.client",
    "Client": "jargo.client",
    "FailedField": "jargo.client",
    "Observer": "jargo.client",
    "CacheMiss": "jargo.caching",
    "cache_diff": "jargo.caching",
    "estimate_tokens": "jargo.tokens",
    "redact": "jargo.redaction",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'jargo' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_LAZY[name]), name)
        return value
