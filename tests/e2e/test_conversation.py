import asyncio

import pytest

import jargo

WEATHER = jargo.Tool(
    "get_weather",
    "The weather in a city",
    {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)


def question():
    return jargo.LLMContext([{"role": "user", "content": "What is the capital of France?"}])


def weather_talk(tool_name="get_weather"):
    """So small a model calls a tool only after it has seen that done."""
    call = {"id": "call_1", "type": "function", "function": {"name": tool_name, "arguments": '{"city": "Rome"}'}}
    messages = [
        {"role": "user", "content": "What is the weather in Rome?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "18 degrees"},
        {"role": "assistant", "content": "It is 18 degrees in Rome."},
        {"role": "user", "content": "What is the weather in Paris?"},
    ]
    return jargo.LLMContext(messages, tools=[WEATHER])


def test_the_probe_is_answered(client):
    assert client.test().usage.output_tokens > 0


def test_a_streams_deltas_add_up_to_its_reply(client):
    with client.stream(question()) as stream:
        pieces = [delta.text for delta in stream]
        reply = stream.reply()
    assert len(pieces) > 1
    assert "".join(pieces) == reply.text
    assert "Paris" in reply.text
    assert reply.usage.output_tokens > 0


def test_the_async_client_streams(connect, wire_format):
    async def ask():
        async with connect(wire_format, jargo.AsyncClient) as client:
            return "".join([delta.text async for delta in client.stream(question())])

    assert "Paris" in asyncio.run(ask())


@pytest.mark.parametrize(("first", "second"), [("chat", "messages"), ("messages", "responses"), ("responses", "chat")])
def test_a_tool_loop_changes_format_half_way(connect, first, second):
    context = weather_talk()
    with connect(first) as client:
        reply = client.stream(context).reply()
    [call] = reply.tool_calls
    assert (reply.finish_reason, call.name, call.arguments) == ("tool_calls", "get_weather", {"city": "Paris"})

    context.add_messages([reply.message, {"role": "tool", "tool_call_id": call.id, "content": "23 degrees"}])
    with connect(second) as client:
        reply = client.send(context)
    assert "23" in reply.text
    assert not [change for change in reply.request.changes if change.lossy]


def test_a_second_turn_reads_the_cache(client, wire_format):
    # The prompt opens with the format's name, so that no other test has filled the cache for it.
    prompt = {"role": "system", "content": f"{wire_format}: " + "You answer in one short sentence. " * 8}
    context = jargo.LLMContext([prompt, *question().messages])
    first = client.send(context, enable_prompt_caching=True)
    context.add_messages([first.message, {"role": "user", "content": "And of Italy?"}])
    second = client.send(context, enable_prompt_caching=True)
    assert first.usage.cached_tokens < first.usage.input_tokens / 2
    assert first.usage.input_tokens <= second.usage.cached_tokens < second.usage.input_tokens


def test_a_prompt_past_the_window_gives_the_servers_own_words(client):
    with pytest.raises(jargo.ProviderError, match="context size") as caught:
        client.send(jargo.LLMContext([{"role": "user", "content": "word " * 3000}]))
    assert caught.value.status == 400
