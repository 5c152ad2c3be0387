"""`jargo.testing`, and proof that its conformance suite can fail."""

import json
from itertools import count

import pytest

import jargo
from jargo import LLMContext, Message, Problem, Profile, ToolResult
from jargo.testing import UPDATE_VARIABLE, AdapterConformance, assert_golden, hard_cases, outcome, sample
from tests.targets import default

HELLO = LLMContext([{"role": "user", "content": "Olá\u00a0東京"}])


@pytest.fixture
def golden(tmp_path, monkeypatch):
    monkeypatch.delenv(UPDATE_VARIABLE, raising=False)
    return tmp_path / "golden" / "hello.json"


def test_a_missing_file_fails_and_is_not_written(golden):
    with pytest.raises(AssertionError, match=f"is missing. Run again with {UPDATE_VARIABLE}=1"):
        assert_golden({}, golden)
    assert not golden.exists()


def test_the_switch_writes_a_file_that_people_can_read(golden, monkeypatch):
    monkeypatch.setenv(UPDATE_VARIABLE, "1")
    assert_golden(default("openai").convert(HELLO), golden)
    assert '{"role": "user", "content": "Olá\\u00a0東京"}' in golden.read_text(encoding="utf-8")
    with pytest.raises(AssertionError):
        assert_golden({}, golden, update=False)


def test_a_difference_is_shown_as_the_lines_that_changed(golden):
    before, after = ([{"text": "x" * 60}, {"text": word * 60}] for word in "ab")
    assert_golden(before, golden, update=True)
    with pytest.raises(AssertionError) as failure:
        assert_golden(after, golden)
    assert f'\n-  {{"text": "{"a" * 60}"}}\n+  {{"text": "{"b" * 60}"}}\n' in str(failure.value)


def test_a_reformatted_file_still_passes_and_a_broken_one_is_named(golden):
    golden.parent.mkdir()
    golden.write_bytes(b'\xef\xbb\xbf{\r\n"a":\r\n"\\u00e9"}')
    assert_golden({"a": "é"}, golden)
    golden.write_text("<<<<<<<")
    with pytest.raises(AssertionError, match=r"hello\.json is not JSON"):
        assert_golden({"a": "é"}, golden)


@pytest.mark.parametrize(
    ("actual", "keys"),
    [
        (outcome(default("anthropic"), HELLO), ["request", "changes"]),
        (outcome(default("realtime"), HELLO), ["events", "changes"]),
        (outcome(jargo.adapter("anthropic"), HELLO), ["error"]),
        (HELLO, ["format", "version", "messages"]),
        ({"half": "\ud83d", "usage": jargo.Usage()}, ["half", "usage"]),
    ],
    ids=range(5),
)
def test_each_kind_of_value_has_its_layout(golden, actual, keys):
    assert_golden(actual, golden, update=True)
    assert_golden(actual, golden)
    assert list(json.loads(golden.read_bytes())) == keys


def test_each_hard_case_holds_the_text_that_it_must_keep():
    cases = hard_cases()
    assert len(cases) >= 36
    for case in cases:
        assert all(text in json.dumps(case.data, ensure_ascii=False) for text in case.keep), str(case)


def test_a_seed_always_gives_the_same_sample():
    assert sample(7) == sample(7) != sample(8)


class Acme(jargo.Adapter):
    """A third party's format, which says nothing of where its prompt is."""

    id = "acme"
    history_key = "turns"
    profile = Profile(one_system_prompt=True, late_system="never", image=None)

    def write_envelope(self, setup, report):
        return {"preamble": [message.text for message in setup.prompt], "tools": self.write_tools(setup.tools)}

    def write_tools(self, tools):
        return [{"name": tool.name, "about": tool.description, "schema": json.loads(tool.schema)} for tool in tools]

    def write_messages(self, messages):
        return [{"role": message.role, "content": list(map(self.write_part, message.parts))} for message in messages]

    def write_part(self, part):
        if isinstance(part, ToolResult):
            return {"answers": part.call_id, "output": list(map(self.write_part, part.content))}
        return {"call": part.id, "arguments": part.raw_arguments} if part.kind == "tool_call" else part.text


class NumbersItsRequests(Acme):
    numbers = count()

    def write_envelope(self, setup, report):
        return super().write_envelope(setup, report) | {"number": next(self.numbers)}


class SharesItsOutput(Acme):
    settings = {"stop": ["END"]}  # noqa: RUF012 (the fault)

    def write_envelope(self, setup, report):
        return super().write_envelope(setup, report) | {"stop": list(self.settings.get("stop", ()))}

    def write_kwargs(self, body, setup):
        return body | {"settings": self.settings}


class DropsResults(Acme):
    def write_part(self, part):
        return {"answers": part.call_id} if isinstance(part, ToolResult) else super().write_part(part)


class DropsImages(Acme):
    profile = Profile(late_system="never")

    def write_part(self, part):
        return {} if part.kind == "image" else super().write_part(part)


class SendsLongIds(Acme):
    profile = Profile(late_system="never", image=None, call_ids=jargo.Spelling(r"\s\S", 1000))

    def find_problems(self, body):
        ids = [part.get("call", "") for turn in body["turns"] for part in turn["content"] if isinstance(part, dict)]
        return [Problem("call-id", "turns", "Too long.", "Shorten it.") for each in ids if len(each) > 64]


class StripsMarks(Acme):
    def write_part(self, part):
        written = super().write_part(part)
        return written.replace("<tool_output", "") if isinstance(written, str) else written


class HoistsInstructions(Acme):
    def convert(self, context, **options):
        ordered = sorted(context.messages, key=lambda message: message.role != "system")
        return super().convert(LLMContext(ordered, context.tools), **options)


class RepairsInSilence(Acme):
    def convert(self, context, **options):
        request = super().convert(context, **options)
        request.changes.clear()
        return request


class FlagsTheLastTurn(Acme):
    def write_messages(self, messages):
        turns = super().write_messages(messages)
        return [*turns[:-1], *(turn | {"last": True} for turn in turns[-1:])]


class RemembersItsFirstPrompt(Acme):
    def convert(self, context, **options):
        if context.history.saved:
            options["system_instruction"] = "Again."
        return super().convert(context, **options)


class ReadsOnlyText(Acme):
    def read_body(self, body):
        texts = [(turn["role"], part) for turn in body["turns"] for part in turn["content"] if isinstance(part, str)]
        return LLMContext([Message.of(*each) for each in texts]), {}


def suite_for(adapter_class):
    suite = AdapterConformance()
    suite.adapter, suite.seeds = adapter_class("acme-1"), range(40)
    return suite


class TestAThirdPartysAdapter(AdapterConformance):
    adapter, seeds = Acme("acme-1"), range(40)


@pytest.mark.parametrize(
    ("broken", "test", "failure"),
    [
        (NumbersItsRequests, "conversion_is_pure", "a second request differs"),
        (SharesItsOutput, "conversion_is_pure", "a second request differs"),
        (FlagsTheLastTurn, "conversion_is_pure", "and body differ"),
        (RemembersItsFirstPrompt, "a_new_turn_gives_the_same_request_as_a_new_context", "the bytes differ"),
        (SendsLongIds, "every_request_is_accepted", "call-id"),
        (SendsLongIds, "hard_cases_are_accepted_and_keep_their_text", "id_too_long"),
        (DropsResults, "hard_cases_are_accepted_and_keep_their_text", "text was lost"),
        (DropsResults, "nothing_is_lost", "did not reach the request"),
        (DropsImages, "nothing_is_lost", "a file was lost"),
        (RepairsInSilence, "repairs_are_reported_and_a_sound_history_gets_none", "in silence"),
        (FlagsTheLastTurn, "each_request_begins_with_the_last_one_answered", "the prefix changed"),
        (HoistsInstructions, "each_request_begins_with_the_last_one_answered", "the prompt changed"),
        (HoistsInstructions, "nothing_is_promoted", "is in the prompt"),
        (StripsMarks, "nothing_is_promoted", "outside its marks"),
        (ReadsOnlyText, "a_request_survives_being_read_and_written_again", "came back changed"),
    ],
)
def test_the_suite_catches_a_broken_adapter(broken, test, failure):
    with pytest.raises(AssertionError, match=failure):
        getattr(suite_for(broken), f"test_{test}")()


def test_an_adapter_that_crashes_is_reported_with_the_seed():
    class Crashes(Acme):
        def write_envelope(self, setup, report):
            raise KeyError("model")

    with pytest.raises(KeyError, match=r"sample\(0, damaged=True\)"):
        suite_for(Crashes).test_nothing_is_lost()


class TestABuiltInAdapter(AdapterConformance):
    adapter, seeds = default("anthropic"), range(10)
