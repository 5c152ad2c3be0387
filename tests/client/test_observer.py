import pytest

import jargo
from jargo.client import Trace
from tests.client.server import answer, completion, error, hello


def test_each_try_is_reported_once(connect, attempts):
    context = jargo.LLMContext([{"role": "tool", "tool_call_id": "lost", "content": "42"}])
    reply = connect(error(429, "Slow down"), answer(completion())).send(context)
    first, second = attempts
    assert (first.status, first.error.message, first.raw) == (429, "Slow down", {"error": {"message": "Slow down"}})
    assert (second.name, second.status, second.error, second.raw) == ("send", 200, None, completion())
    assert second.usage == jargo.Usage(7, 2)
    assert second.request is reply.request
    assert second.changes == tuple(reply.request.changes) != ()
    assert second.duration > 0


def test_the_last_failure_is_reported_once(connect, attempts):
    with pytest.raises(jargo.ProviderError) as caught:
        connect(error(500)).send(hello())
    assert [attempt.error is caught.value for attempt in attempts] == [False, False, True]


@pytest.mark.parametrize("method", ["send", "stream"])
def test_the_status_is_0_if_nothing_was_sent(connect, attempts, method):
    with pytest.raises(jargo.InputError) as caught:
        getattr(connect(), method)(hello(), temperature="hot")
    [attempt] = attempts
    assert (attempt.name, attempt.status, attempt.request, attempt.error) == (method, 0, None, caught.value)


def test_a_trace_adds_a_name_and_a_verdict_to_the_same_report(connect, attempts):
    verdict, fields = jargo.DecodeError("invalid"), (jargo.FailedField("age", "is missing"),)
    with Trace("person", attempts.append) as trace:
        connect(error(500), answer(completion())).send(hello(), trace=trace)
        trace.fail(verdict, fields)
    assert [(attempt.name, attempt.status, attempt.failed_fields) for attempt in attempts] == [
        ("person", 500, ()),
        ("person", 200, fields),
    ]
    assert attempts[1].error is verdict


def test_an_attempts_repr_shows_no_content(connect, attempts):
    connect(answer(completion("private reply"))).send(hello("private question"))
    assert "status=200" in repr(attempts[0])
    assert "private" not in repr(attempts[0])
