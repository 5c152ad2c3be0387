"""Models, media and short histories that the Converse tests share."""

import base64

import jargo
from jargo import Document, Image, LLMContext, Message, Text, Tool, ToolCall, ToolResult

CLAUDE = "us.anthropic.claude-sonnet-4-6"
HAIKU = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
NOVA = "us.amazon.nova-2-lite-v1:0"
LLAMA = "us.meta.llama4-scout-17b-instruct-v1:0"
WRITER = "us.writer.palmyra-x5-v1:0"
GPT_OSS = "openai.gpt-oss-120b-1:0"
HIDDEN = "arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/a1b2c3d4e5f6"

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PDF = b"%PDF-1.4\n%\xe2\xe3\n%%EOF"
POINT = {"cachePoint": {"type": "default"}}
TIDE = Tool("tide", "The next high tide.", {"type": "object", "properties": {"port": {"type": "string"}}})
ASK = Message.of("user", "When is high tide?")
CALL = Message.of("assistant", ToolCall("c1", "tide", '{"port":"Brest"}'))


def image():
    return Image.from_bytes(PNG, "image/png")


def pdf(name=None):
    return Document.from_bytes(PDF, "application/pdf", name)


def result(*content, call_id="c1", **fields):
    parts = tuple(Text(part) if isinstance(part, str) else part for part in content)
    return Message.of("tool", ToolResult(call_id, parts, **fields))


def convert(model, messages, tools=(), tool_choice=None, **options):
    return jargo.adapter("bedrock", model).convert(LLMContext(messages, tools, tool_choice), **options)


def rewrite(model, body):
    adapter = jargo.adapter("bedrock", model)
    context, options = adapter.read_request(body)
    return adapter.convert(context, **options)


def outline(request):
    """Each message as its role and the kinds of its blocks."""
    messages = request.body["messages"]
    return [
        " ".join([message["role"], *(kind for block in message["content"] for kind in block)]) for message in messages
    ]


def reply(*blocks, stop="end_turn", **usage):
    return {"output": {"message": {"role": "assistant", "content": list(blocks)}}, "stopReason": stop, "usage": usage}
