"""Small native pieces that the tests share."""

import jargo

MODEL = "claude-sonnet-4-6"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
WEATHER = {"name": "weather", "input_schema": {"type": "object", "properties": {"city": {"type": "string"}}}}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
MARK = {"type": "ephemeral"}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {"city": "Oslo"}}
THOUGHT = {"type": "thinking", "thinking": "Look it up.", "signature": "c2lnbmVk"}
SEARCH_CALL = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}}
SEARCH_RESULT = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def result(content, **fields):
    return {"type": "tool_result", "tool_use_id": "toolu_1", "content": content, **fields}


def turn(role, blocks):
    return {"role": role, "content": blocks[0] if isinstance(blocks[0], str) else list(blocks)}


def user(*blocks):
    return turn("user", blocks)


def assistant(*blocks):
    return turn("assistant", blocks)


def reply(*blocks, stop_reason="end_turn", **fields):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "stop_reason": stop_reason}
    return {**head, "content": list(blocks), "usage": {"input_tokens": 5, "output_tokens": 2}, **fields}


def ask(model=MODEL, target="anthropic", tools=(), tool_choice=None, **options):
    """The request for a one-line conversation."""
    return jargo.adapter(target, model).convert(jargo.LLMContext([user("Hi")], tools, tool_choice), **options)


def rewrite(*messages, model=MODEL, target="anthropic", **keys):
    """The request that a native one becomes when it is read and written again."""
    adapter = jargo.adapter(target, model)
    context, options = adapter.read_request({"max_tokens": 8000, "messages": list(messages), **keys})
    return adapter.convert(context, **options)
