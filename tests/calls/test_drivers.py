import asyncio

import pytest
from pydantic import BaseModel, Field

import jargo


class Wait(BaseModel):
    seconds: int = Field(gt=0)


class Stop(BaseModel):
    pass


def scripted(*answers):
    def drive(given):
        drive.seen.append(given)
        return answers[len(drive.seen) - 1]

    drive.seen = []
    return drive


def test_a_text_driver_gets_alternating_messages_of_plain_text():
    history = [
        {"role": "system", "content": "Plan."},
        {"role": "user", "content": "Go."},
        {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "clock", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c1", "content": "noon"},
    ]
    drive = scripted("[Wait]\nseconds = 0", "[Wait]\nseconds = 3")
    chosen = jargo.choose(jargo.TextDriver(drive), jargo.LLMContext(history), (Wait, Stop), max_retries=1)
    assert chosen == Wait(seconds=3)
    messages = drive.seen[1]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "user", "assistant", "user"]
    assert all(message.keys() == {"role", "content"} and type(message["content"]) is str for message in messages)
    assert "noon" in messages[3]["content"]
    assert "seconds: Input should be greater than 0" in messages[-1]["content"]


def test_a_call_runs_on_a_text_driver():
    drive = scripted('{"seconds": 3}')
    assert jargo.Call("pause", str, Wait, system_prompt="Say.").run(jargo.TextDriver(drive), "x") == Wait(seconds=3)
    system, user = drive.seen[0]
    assert system == {"role": "system", "content": "Say."}
    assert '"exclusiveMinimum":0' in user["content"]


@pytest.mark.parametrize(
    ("answer", "chosen"),
    [
        ("Stop", Stop()),
        (("Stop", None), Stop()),
        (("Wait", {"seconds": 3}), Wait(seconds=3)),
        (("Wait", '{"seconds": 3}'), Wait(seconds=3)),
        (Wait(seconds=3), Wait(seconds=3)),
    ],
)
def test_a_raw_driver_returns_the_selection(answer, chosen):
    drive = scripted(answer)
    assert jargo.choose(jargo.RawDriver(drive), "Go.", (Wait, Stop), system_instruction="Plan.") == chosen
    [context] = drive.seen
    assert [tool.name for tool in context.tools.standard_tools] == ["Wait", "Stop"]
    assert [message.text for message in context.messages] == ["Plan.", "Go."]


@pytest.mark.parametrize("answer", [None, "Go", ("Wait", {"seconds": object()}), Wait.model_construct(seconds=0)])
def test_a_raw_drivers_selection_is_validated_and_observed(answer):
    attempts = []
    with pytest.raises(jargo.DecodeError) as raised:
        jargo.choose(jargo.RawDriver(scripted(answer), observer=attempts.append), "Go.", (Wait, Stop))
    assert raised.value.reply.raw is attempts[0].raw is answer


def test_an_asynchronous_driver_needs_achoose():
    async def drive(messages):
        return "[Stop]"

    assert asyncio.run(jargo.achoose(jargo.TextDriver(drive), "Go.", (Wait, Stop))) == Stop()
    with pytest.raises(jargo.InputError, match="use arun or achoose"):
        jargo.choose(jargo.TextDriver(drive), "Go.", (Wait, Stop))


def test_a_drivers_own_error_passes_through():
    with pytest.raises(ZeroDivisionError):
        jargo.choose(jargo.TextDriver(lambda messages: 1 / 0), "Go.", (Wait, Stop), max_retries=1)


def test_an_option_that_cannot_reach_the_model_is_refused():
    with pytest.raises(jargo.InputError, match="temperature: cannot be passed on"):
        jargo.choose(jargo.TextDriver(scripted("[Stop]")), "Go.", (Wait, Stop), temperature=0)
