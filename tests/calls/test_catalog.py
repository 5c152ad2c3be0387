import asyncio

import pytest
from pydantic import BaseModel

import jargo
from tests.calls.server import Server, call


class Passage(BaseModel):
    text: str


class Summary(BaseModel):
    gist: str


summarise = jargo.Call("summarise text", Passage, Summary, description="Shorten a passage.", tags=["text"])
count = jargo.Call("count", str, int, tags=["numbers"])
catalog = jargo.Catalog([summarise, count])


@pytest.mark.parametrize("target", jargo.targets())
def test_a_catalog_renders_as_tools_for_any_target(target):
    assert "Shorten a passage." in str(jargo.adapter(target, "gpt-4.1").convert_tools(catalog.tools))


def test_one_model_calls_another():
    caller = Server(call("count", value="a b"), "Two.", target="anthropic", model="claude-sonnet-4-6")
    callee = Server('{"value": 2}')
    context = jargo.LLMContext([{"role": "user", "content": "How many?"}], catalog.tools)
    reply = caller.client.send(context)
    context.add_messages([reply.message, catalog.run(callee.client, reply.tool_calls[0])])
    caller.client.send(context)
    assert callee.last_message["content"] == '"a b"'
    [result] = caller.last_message["content"]
    assert result == {"type": "tool_result", "tool_use_id": reply.tool_calls[0].id, "content": "2"}


def test_arun_returns_the_output_as_json():
    asked = jargo.ToolCall("c1", "summarise text", '{"text": "Long."}')
    [result] = asyncio.run(catalog.arun(Server('{"gist": "Short."}').async_client, asked)).parts
    assert result == jargo.ToolResult("c1", (jargo.Text('{"gist":"Short."}'),), "summarise text")


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("cont", "{}", "did you mean 'count'"),
        ("count", "{}", '"value"'),
        ("summarise text", "{}", "text: Field required"),
        ("summarise text", '{"text', "not valid JSON"),
    ],
)
def test_a_bad_call_gets_a_failed_result_and_sends_nothing(name, arguments, cause):
    asked, server = jargo.ToolCall("c1", name, arguments), Server()
    [result] = catalog.run(server.client, asked).parts
    assert asyncio.run(catalog.arun(server.async_client, asked)).parts == (result,)
    assert (result.call_id, result.is_error) == ("c1", True)
    assert cause in result.content[0].text


def test_calls_are_found_by_name_and_by_tag():
    assert catalog["count"] is count
    assert list(catalog.tagged("text", "other")) == [summarise]


def test_names_must_differ():
    with pytest.raises(jargo.InputError, match="2 are named 'count'"):
        jargo.Catalog([count, count])
