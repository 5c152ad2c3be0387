import copy
import dataclasses
import hashlib
import json
from email.message import Message

import httpx
import msgspec
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jargo.redaction import redact

TINY = "YWJj"
SIZE_AND_HASH = f"3 bytes, sha256:{hashlib.sha256(b'abc').hexdigest()[:8]}>"
KEY = "sk-" + "Zq7" * 12


def as_log_line(data):
    return json.dumps(data, allow_nan=False, ensure_ascii=False).encode().decode()


@pytest.mark.parametrize(
    "block",
    [
        {"source": {"type": "base64", "media_type": "image/png", "data": TINY}},
        {"inlineData": {"mimeType": "image/png", "data": TINY}},
        {"inline_data": {"data": b"abc"}},
        {"image": {"format": "png", "source": {"bytes": b"abc"}}},
        {"document": {"source": {"bytes": TINY}}},
        {"input_audio": {"data": TINY, "format": "wav"}},
        {"image_url": {"url": f"data:image/png;base64,{TINY}"}},
        {"type": "input_file", "file_data": TINY},
        {"type": "image_generation_call", "result": TINY},
        {"data": [{"b64_json": TINY}]},
        {"type": "input_audio_buffer.append", "audio": TINY},
        {"type": "response.output_audio.delta", "delta": TINY},
        {"event": {"audioInput": {"content": TINY}}},
        {"type": "thinking", "thinking": "", "signature": TINY},
        {"type": "signature_delta", "signature": TINY},
        {"type": "redacted_thinking", "data": TINY},
        {"type": "reasoning", "encrypted_content": TINY},
        {"reasoningContent": {"redactedContent": b"abc"}},
        {"reasoningText": {"signature": TINY}},
        {"thought_signature": b"abc"},
    ],
    ids=str,
)
def test_even_tiny_media_and_signatures_are_summarized(block):
    in_a_tool_result = {"content": json.dumps(block, default=lambda _: TINY)}
    for payload in (block, in_a_tool_result):
        line = as_log_line(redact(payload))
        assert SIZE_AND_HASH in line
        assert TINY not in line


@pytest.mark.parametrize(
    "payload",
    [
        {"properties": {name: {"type": "string"} for name in ("data", "signature", "token", "password", "headers")}},
        {"required": ["password", "user"], "max_tokens": 5, "prompt_cache_key": "tenant-12345678"},
        {"input": {"data": "sales", "signature": "Yours, Ann", "token": "ETH"}},
        {"source": {"type": "text", "media_type": "text/plain", "data": "Hello"}},
        {"type": "response.output_audio_transcript.delta", "delta": "Hello"},
        {"arguments": '{ "data":1.50 }'},
        {"headers": ["Name", "Age"]},
        {"headers": {"Name": 3}},
    ],
    ids=str,
)
def test_look_alikes_stay_readable(payload):
    assert redact(payload) == payload


def test_credentials_are_masked_by_name():
    server = {"authorization_token": "a", "authorization": "b", "apiKey": "c", "aws_secret_access_key": "d"}
    assert redact(server) == dict.fromkeys(server, "<secret>")


def standard_headers(fields):
    message = Message()
    for name, value in fields.items():
        message[name] = value
    return message


@pytest.mark.parametrize("container", [dict, httpx.Headers, standard_headers, lambda fields: list(fields.items())])
def test_only_harmless_headers_are_shown(container):
    headers = container({"x-tenant": "abc", "content-type": "text/plain"})
    assert dict(redact({"headers": headers})["headers"]) == {"x-tenant": "<secret>", "content-type": "text/plain"}


class Model(pydantic.BaseModel):
    text: str
    unused: str | None = None


class Struct(msgspec.Struct):
    text: str


@dataclasses.dataclass
class Record:
    text: str


@pytest.mark.parametrize(
    "payload", [Model(text=KEY), Struct(KEY), Record(KEY), json.dumps({"text": KEY}), b'{"text": "%b"}' % KEY.encode()]
)
def test_objects_and_json_text_become_data(payload):
    assert redact(payload) == {"text": "<secret>"}


def test_keys_that_come_out_equal_are_all_kept():
    assert list(redact({1: "a", "1": "b", KEY: "c", KEY + "x": "d"}).values()) == ["a", "b", "c", "d"]


def test_a_cycle_is_cut_but_a_shared_value_is_not():
    shared = {"a": 1}
    payload = [shared, shared]
    payload.append(payload)
    assert redact(payload) == [shared, shared, "<cycle>"]


@pytest.mark.parametrize(("width", "depth", "mark"), [(1, 5000, "<nested too deep>"), (50, 20, "<repeated>")])
def test_endless_trees_are_cut(width, depth, mark):
    payload = []
    for _ in range(depth):
        payload = [payload] * width
    assert mark in as_log_line(redact(payload))


def test_an_object_that_raises_costs_only_its_own_place():
    class Broken:
        def __getattr__(self, name):
            raise RuntimeError(name)

    assert redact({"data": Broken(), "b": 1}) == {"data": "<unreadable>", "b": 1}


def test_a_stream_is_not_consumed():
    events = iter([1])
    assert redact(events) == "<list_iterator>"
    assert list(events) == [1]


def test_text_is_cut_after_masking_and_structure_is_not_cut():
    assert redact({"role": "assistant", "text": f"{KEY} and more"}, max_text=8) == {
        "role": "assistant",
        "text": "<secret><9 more chars>",
    }


def test_hidden_content_leaves_the_structure():
    call = {"type": "tool_use", "id": "t1", "name": "find", "input": {"name": "Ann", "age": 40}}
    payload = {"model": "m", "max_tokens": 5, "content": [{"type": "text", "text": "Hello"}, call]}
    assert redact(payload, hide_content=True) == payload | {
        "content": [{"type": "text", "text": "<text, 5 chars>"}, call | {"input": "<object, 2 keys>"}]
    }


names = st.sampled_from(["data", "type", "headers", "token", "password", "signature", "input", "mimeType", "content"])
scalars = (
    st.none()
    | st.floats()
    | st.integers()
    | st.binary()
    | names
    | st.sampled_from(["\ud800", "data:a/b,\udfff", '{"data": NaN, "a": "\\ud800"}'])
    | st.builds(pow, st.just(10), st.just(5000))
    | st.text()
)
payloads = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(names | scalars, inner)
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(payloads, st.none() | st.integers(0, 9), st.booleans())
def test_any_payload_becomes_strict_json_and_is_left_unchanged(payload, max_text, hide_content):
    before = copy.deepcopy([payload])
    assert "<unreadable>" not in as_log_line(redact(payload, max_text=max_text, hide_content=hide_content))
    assert [payload] == before
