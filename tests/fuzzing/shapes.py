"""Inputs that tempt code into quadratic work, at any size."""

from tests.adapters.anthropic.samples import MARK, PNG

ASK = {"role": "user", "content": "Go on."}
ANSWER = {"role": "assistant", "content": "Done."}
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
PDF = {"type": "file", "file": {"file_data": "data:application/pdf;base64,JVBERi0xLjQK", "filename": "a.pdf"}}


def calls(ids, name="look"):
    made = [{"id": each, "type": "function", "function": {"name": name, "arguments": "{}"}} for each in ids]
    return {"role": "assistant", "tool_calls": made}


def results(ids, content="Seen."):
    return [{"role": "tool", "tool_call_id": each, "content": content} for each in ids]


def ids(size):
    return [f"call{number:05}" for number in range(size)]


def marked(message):
    return message | {"cache_control": MARK}


def rounds(ids):
    return [message for each in ids for message in (calls([each]), *results([each]))]


HISTORIES = {
    "parallel calls": lambda size: [ASK, calls(ids(size)), *results(ids(size))],
    "results in reverse": lambda size: [ASK, calls(ids(size)), *results(ids(size)[::-1])],
    "results without ids": lambda size: [ASK, calls([None] * size), *results([None] * size)],
    "results without ids for calls with": lambda size: [ASK, calls(ids(size)), *results([None] * size)],
    "one id for parallel calls": lambda size: [ASK, calls(["a"] * size), *results(["a"] * size)],
    "one id in every round": lambda size: [ASK, *rounds(["a"] * size)],
    "one result repeated": lambda size: [ASK, calls(["a"]), *results(["a"] * size)],
    "orphaned results": lambda size: [ASK, *results(ids(size))],
    "late results": lambda size: [ASK, calls(ids(size)), ASK, ANSWER, *results(ids(size))],
    "unanswered calls": lambda size: [ASK, *(calls([each]) for each in ids(size))],
    "images in results": lambda size: [ASK, calls(ids(size)), *results(ids(size), [IMAGE])],
    "names that clash once fitted": lambda size: [ASK, *(calls([n], "n" * 200 + n) for n in ids(size))],
    "user messages in a row": lambda size: [ASK] * size,
    "user messages before a result": lambda size: [ASK, calls(["a"]), *[ASK] * size, *results(["a"])],
    "assistant messages in a row": lambda size: [ASK, *[ANSWER] * size, ASK],
    "leading system messages": lambda size: [*[{"role": "system", "content": "Be brief."}] * size, ASK],
    "later system messages": lambda size: [ASK, *[{"role": "system", "content": "Be brief."}] * size, ASK],
    "blank messages": lambda size: [ASK, *[{"role": "assistant", "content": " "}] * size, ASK],
    "a marker on every message": lambda size: [marked(ASK), marked(ANSWER)] * (size // 2),
    "a marker on every user message in a row": lambda size: [marked(ASK)] * size,
    "a marker on every part": lambda size: [ASK | {"content": [marked({"type": "text", "text": "Go on."})] * size}],
    "documents of one name": lambda size: [{"role": "user", "content": [PDF]}, ANSWER] * (size // 2),
    "images in one message": lambda size: [{"role": "user", "content": [IMAGE] * size}],
}


def tools(size, name="look"):
    return [{"name": f"{name}{number}", "parameters": {"type": "object"}} for number in range(size)]


def wide_schema(size):
    fields = {name: {"$ref": f"#/$defs/{name}"} for name in ids(size)}
    defs = {name: {"type": "string"} for name in fields}
    return {"type": "object", "properties": fields, "required": list(fields), "$defs": defs}


def doubling_schema(levels=40):
    """A few kilobytes that stand for 2**levels schemas."""

    def pair(level):
        return {"type": "object", "properties": dict.fromkeys("lr", {"$ref": f"#/$defs/D{level}"})}  # noqa: RUF024

    return pair(0) | {"$defs": {f"D{n}": pair(n + 1) for n in range(levels)} | {f"D{levels}": {"type": "string"}}}
