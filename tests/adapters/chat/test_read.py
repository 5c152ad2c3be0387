import copy

import pytest

import jargo
from tests.adapters.chat.samples import ASK, PNG, VERDICT, WEATHER, call, tool_loop


def rewritten(target, body, to=None):
    context, options = jargo.adapter(target).read_request(body)
    return jargo.adapter(*(to or (target, body["model"]))).convert(context, **options)


def request(*messages, model="gpt-5.4", **fields):
    return {"model": model, "messages": list(messages or [ASK]), **fields}


def test_unknown_fields_return_to_their_own_places_and_to_no_other_server():
    image = {"type": "image_url", "image_url": {"url": PNG, "x_inner": 1}, "x_part": 2}
    messages = tool_loop()
    messages[0] = {"role": "user", "content": [image], "x_message": 3}
    messages[1]["tool_calls"][0] |= {"extra_content": {"google": {"thought_signature": "x_signature"}}}
    body = request(*messages, tools=[WEATHER | {"x_tool": 4}], store=True)
    given = copy.deepcopy(body)
    assert rewritten("openai", body).body == given == body
    assert b"x_" not in rewritten("openai", body, to=("xai", "grok-4.7")).to_bytes()


def test_settings_become_options():
    body = request(max_tokens=5, stop="END", reasoning_effort="low", stream=True, user="ada", top_p=None)
    _, options = jargo.adapter("openai").read_request(body)
    assert options == {
        "max_tokens": 5,
        "stop": "END",
        "reasoning": "low",
        "stream": True,
        "extra": {"openai": {"user": "ada"}},
    }


@pytest.mark.parametrize(
    ("target", "fields", "amount"),
    [
        ("openrouter", {"reasoning": {"effort": "low", "exclude": True}}, "low"),
        ("openrouter", {"reasoning": {"max_tokens": 2000}}, 2000),
        ("deepseek", {"thinking": {"type": "disabled"}}, "none"),
        ("deepseek", {"thinking": {"type": "enabled"}, "reasoning_effort": "max"}, "max"),
    ],
)
def test_a_vendors_reasoning_object_becomes_the_option_and_back(target, fields, amount):
    body = request(model="deepseek-flash", **fields)
    assert jargo.adapter(target).read_request(body)[1]["reasoning"] == amount
    assert rewritten(target, body).body == body


def test_legacy_functions_become_tools():
    called = {"role": "assistant", "content": None, "function_call": call()["function"]}
    result = {"role": "function", "name": "weather", "content": "Drizzle."}
    legacy = request(ASK, called, result, functions=[WEATHER["function"]], function_call={"name": "weather"})
    body = rewritten("openai", legacy).body
    assert body["tools"] == [WEATHER]
    assert body["tool_choice"] == {"type": "function", "function": {"name": "weather"}}
    assert body["messages"] == tool_loop(body["messages"][2]["tool_call_id"])


def test_a_free_text_tool_round_trips_with_its_calls_and_choice():
    tool = {"type": "custom", "custom": {"name": "sql", "format": {"type": "text"}}}
    messages = tool_loop()
    messages[1]["tool_calls"] = [{"id": "abc123XYZ", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}]
    body = request(*messages, tools=[tool], tool_choice={"type": "custom", "custom": {"name": "sql"}})
    assert rewritten("openai", body).body == body


def test_allowed_tools_round_trip():
    allowed = {"mode": "auto", "tools": [{"type": "function", "function": {"name": "weather"}}]}
    other = {"type": "function", "function": WEATHER["function"] | {"name": "tide"}}
    body = request(tools=[WEATHER, other], tool_choice={"type": "allowed_tools", "allowed_tools": allowed})
    assert rewritten("openai", body).body == body


def test_a_schema_keeps_its_name_and_description():
    described = {"name": "verdict", "description": "Rain or not.", "schema": VERDICT, "strict": True}
    body = request(response_format={"type": "json_schema", "json_schema": described})
    assert rewritten("openai", body).body == body


def test_json_mode_carries_over_to_another_server():
    body = request({"role": "user", "content": "Answer in JSON."}, response_format={"type": "json_object"})
    assert rewritten("openai", body).body == body
    assert rewritten("openai", body, to=("mistral", "mistral-small-latest")).body["response_format"] == {
        "type": "json_object"
    }


def test_json_mode_without_the_word_is_asked_for_as_a_schema():
    body = rewritten("openai", request(response_format={"type": "json_object"})).body
    assert body["response_format"]["json_schema"]["schema"]["type"] == "object"


def test_an_earlier_spoken_answer_is_kept_by_its_id():
    body = request(ASK, {"role": "assistant", "content": None, "audio": {"id": "audio_1"}}, ASK, model="gpt-audio")
    assert rewritten("openai", body).body == body


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"messages": None}, "messages"),
        ({"messages": [ASK, 7]}, "messages[1]"),
        ({"messages": [jargo.LLMSpecificMessage("x", "{}")]}, "messages[0]"),
        ({"tools": [{"type": "function", "function": {}}]}, "tools[0].name"),
        ({"temperature": "hot"}, "temperature"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema"),
    ],
)
def test_a_wrong_shape_is_refused_by_its_place(fields, place):
    with pytest.raises(jargo.InputError) as caught:
        jargo.adapter("openai").read_request(request() | fields)
    assert caught.value.place == place
