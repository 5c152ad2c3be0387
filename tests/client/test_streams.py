import asyncio

import pytest

import jargo
from tests.client.server import END, PATIENCE, answer, chunk, completion, error, event, events, hang_up, hello, stall


def test_deltas_come_first_and_then_the_whole_reply(connect, server):
    stream = connect(events(chunk("One "), chunk("two"), END)).stream(hello())
    assert list(stream) == [jargo.TextDelta("One "), jargo.TextDelta("two")]
    assert (stream.reply().text, stream.reply().finish_reason) == ("One two", "stop")
    assert server.seen[0]["stream"] is True


def test_events_may_be_split_anywhere(connect):
    text = "é\u2028\x85😀"
    wire = (b": keep-alive\n\nevent: ping\n\n" + chunk(text) + END).replace(b"\n", b"\r\n")
    assert connect(events(*(bytes([byte]) for byte in wire))).stream(hello()).reply().text == text


def test_a_stream_holds_the_history_that_it_was_made_from(connect, server):
    context = hello()
    stream = connect(events(chunk("Hi"), END)).stream(context)
    context.add_message({"role": "user", "content": "Later"})
    stream.reply()
    assert server.seen[0]["messages"] == [{"role": "user", "content": "Hello"}]


def test_a_stream_is_retried_until_it_begins(connect):
    assert connect(error(429), hang_up, events(chunk("Hi"), END)).stream(hello()).reply().text == "Hi"


@pytest.mark.parametrize("ending", [None, hang_up, stall])
def test_a_cut_stream_keeps_its_text_and_is_not_repeated(connect, server, attempts, ending):
    stream = connect(events(chunk("So far"), b'data: {"choi', then=ending), timeout=0.5).stream(hello())
    with pytest.raises(jargo.IncompleteReply) as caught:
        list(stream)
    assert (caught.value.reply.text, caught.value.reply.finish_reason) == ("So far", "incomplete")
    assert len(server.seen) == 1
    assert [(attempt.error, attempt.raw) for attempt in attempts] == [(caught.value, caught.value.reply.raw)]


def test_a_connection_that_drops_after_the_end_loses_nothing(connect):
    assert connect(events(chunk("Hi"), END, then=hang_up)).stream(hello()).reply().text == "Hi"


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (events(chunk("Hi"), event({"error": {"code": 503, "message": "Overloaded"}})), "503: Overloaded"),
        (events(chunk("Hi"), b"data: upstream broke\n\n"), "upstream broke"),
        (events(*[chunk("a" * 500)] * 5), "max_reply_bytes"),
        (events(b"data: " + b"a" * 5000, then=stall), "max_reply_bytes"),
        (answer(completion()), "instead of a stream"),
        (answer(b"<title>Sign in</title>", headers={"content-type": "text/html"}), "Sign in"),
    ],
)
def test_a_bad_stream_is_the_providers_error_and_is_not_repeated(connect, server, step, words):
    with pytest.raises(jargo.ProviderError, match=words):
        connect(step, max_reply_bytes=2000).stream(hello()).reply()
    assert len(server.seen) == 1


def test_closing_a_stream_hangs_up_and_keeps_the_reply_so_far(connect, server, attempts):
    stream = connect(events(chunk("So far"), then=stall)).stream(hello())
    next(iter(stream))
    stream.close()
    assert server.client_left.wait(PATIENCE)
    assert stream.partial().text == "So far"
    assert [(attempt.name, attempt.status, attempt.error) for attempt in attempts] == [("stream", 200, None)]


def test_leaving_the_loop_hangs_up(server):
    server.script = [events(chunk("So far"), then=stall)]
    with jargo.Client("compatible", "some-model", base_url=server.url) as client:
        for _ in client.stream(hello()):
            break
        assert server.client_left.wait(PATIENCE)


def test_leaving_an_async_loop_hangs_up(server):
    server.script = [events(chunk("So far"), then=stall)]

    async def leave():
        async with jargo.AsyncClient("compatible", "some-model", base_url=server.url) as client:
            async for _ in client.stream(hello()):
                break
            return await asyncio.to_thread(server.client_left.wait, PATIENCE)

    assert asyncio.run(leave())


@pytest.mark.parametrize("target", ["bedrock", "anthropic-bedrock"])
def test_a_binary_stream_is_left_to_the_sdk(connect, server, target):
    with pytest.raises(jargo.InputError, match="SDK"):
        connect(target=target).stream(hello())
    assert server.seen == []
