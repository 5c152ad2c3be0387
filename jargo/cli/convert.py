"""`jargo convert`."""

from argparse import Namespace
from typing import Any, cast

import msgspec

from jargo.adapters.base import Adapter
from jargo.adapters.registry import adapter
from jargo.cli.console import Exit, print_json, remark
from jargo.cli.files import Document, for_each_document
from jargo.context import LLMContext
from jargo.errors import InputError
from jargo.jsontext import encode
from jargo.options import Options, read_options
from jargo.reading import read_json_object
from jargo.storage import CONTEXT_KEYS, read_context

_CHAT = "openai"


def run(arguments: Namespace) -> Exit:
    target = adapter(arguments.to, arguments.model)
    source = adapter(arguments.source) if arguments.source else None
    asked = _options(arguments)

    def convert(document: Document) -> Exit:
        data = document.parse()
        reader = source or (adapter(_CHAT) if _is_chat_request(data) else None)
        context, options = reader.read_request(data) if reader else _read_context(data)
        request = _with_model(target, reader, data).convert(context, **options | asked)
        if arguments.redact:
            from jargo.redaction import redact

            encoded = encode(redact(request.events if target.over_socket else request.body))
        else:
            encoded = encode(request.events) if target.over_socket else request.to_bytes()
        print_json(encoded if document.line else msgspec.json.format(encoded, indent=2))
        for change in () if arguments.quiet else request.changes:
            remark(f"{document.place}: {'lossy change' if change.lossy else 'change'}: {change}")
        return Exit.OK

    return for_each_document(arguments.file, convert)


def _options(arguments: Namespace) -> Options:
    flags = {
        "enable_prompt_caching": arguments.cache or None,
        "max_tokens": arguments.max_tokens,
        "on_unsupported": arguments.on_unsupported,
    }
    try:
        options = read_json_object(arguments.options or {}) | {
            key: flag for key, flag in flags.items() if flag is not None
        }
        read_options(options)
    except InputError as error:
        raise InputError(str(error), "options") from None
    return cast(Options, options)


def _is_chat_request(data: Any) -> bool:
    return isinstance(data, dict) and "messages" in data and "format" not in data and not data.keys() <= CONTEXT_KEYS


def _read_context(data: Any) -> tuple[LLMContext, Options]:
    if isinstance(data, dict) and "messages" not in data:
        if "context" not in data:
            raise InputError('has no "messages"; if it is a provider\'s own request, name the provider with --from')
        data = data["context"]  # One of jargo.testing's cases.
    return read_context(data), {}


def _with_model(target: Adapter[Any], reader: Adapter[Any] | None, data: Any) -> Adapter[Any]:
    if reader and reader.target == target.target and isinstance(data, dict):
        target = target.for_body(data)
    default = target.service.default_model
    return target.with_model(default) if target.model is None and default else target
