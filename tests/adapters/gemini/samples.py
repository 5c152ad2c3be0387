"""Small histories and replies that the Gemini tests share."""

import jargo

NEW, OLD, STRICT = "gemini-3.5-flash", "gemini-2.5-pro", "gemini-3.8-flash"
SIGNATURE = "c2ln+/8="  # Has both characters in which the two base64 alphabets differ.
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Today's weather.", "parameters": CITY}
ASK = {"role": "user", "content": "Weather in Oslo?"}


def tool_loop(result="4 degrees"):
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    return [ASK, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c1", "content": result}]


def convert(messages=(ASK,), target="gemini", model=NEW, tools=(), choice=None, **options):
    return jargo.adapter(target, model).convert(jargo.LLMContext(messages, tools, choice), **options)


def rewrite(body, target="gemini", model=NEW, source="gemini"):
    context, options = jargo.adapter(source, NEW).read_request(body)
    return jargo.adapter(target, model).convert(context, **options)


def with_hosted(*hosted, functions=(WEATHER,)):
    return jargo.ToolsSchema(functions, {"gemini": hosted})


def turn(role, *parts):
    return {"role": role, "parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


def native_loop(response):
    call = {"functionCall": {"id": "c1", "name": "weather", "args": {"city": "Oslo"}}, "thoughtSignature": SIGNATURE}
    result = {"functionResponse": {"id": "c1", "name": "weather", "response": response}}
    return {"contents": [turn("user", "Weather in Oslo?"), turn("model", call), turn("user", result)]}


def chunk(*parts, finish=None, **candidate):
    return {
        "candidates": [{"content": turn("model", *parts), **({"finishReason": finish} if finish else {}), **candidate}]
    }
