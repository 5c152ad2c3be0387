"""Histories, items and replies in the style of the service's own."""

import jargo

PNG = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
PDF = jargo.Document.from_bytes(b"%PDF-1.4 tide table")
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = jargo.Tool("weather.now", "The weather in a city.", CITY)
QUESTION = {"role": "user", "content": "Is it raining in Oslo?"}
GPT = jargo.adapter("responses", "gpt-5.6-terra")


def reasoning(number=1, **fields):
    return {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": f"sealed{number}", **fields}


def said(text, number=1, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "type": "message",
        "id": f"msg_{number}",
        "role": "assistant",
        "status": "completed",
        "content": content,
        **fields,
    }


def call(number=1, name="weather", **fields):
    item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": name}
    return {**item, "arguments": '{"city":"Oslo"}', "status": "completed", **fields}


def output(number=1, text="Rain."):
    return {"type": "function_call_output", "call_id": f"call_{number}", "output": text}


def result(number=1, content="Rain.", **fields):
    return {"role": "tool", "tool_call_id": f"call_{number}", "content": content, **fields}


def response(*items, **fields):
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return {**head, "output": list(items), **fields}


def event(kind, index=0, **fields):
    return {"type": f"response.{kind}", "output_index": index, "sequence_number": 0, **fields}


def ask(adapter=GPT, tools=(), **options):
    return adapter.convert(jargo.LLMContext([QUESTION], tools), **options)


def answer(*items, adapter=GPT, **fields):
    return ask(adapter).read_reply(response(*items, **fields)).message


def convert(*messages, adapter=GPT, **options):
    return adapter.convert(jargo.LLMContext(messages), **options)
