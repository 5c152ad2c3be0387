"""The rules for Gemini's turns: their roles, their order, and the pairing of calls with responses."""

from collections import defaultdict, deque
from itertools import groupby
from typing import NamedTuple

from jargo.adapters.gemini.check_parts import check_part
from jargo.adapters.gemini.check_proto import REPEATED
from jargo.checking.node import Node, show
from jargo.checking.shapes import Shape, each_object
from jargo.profiles.gemini import GeminiProfile

_CONTENT = Shape(optional={"role": str, "parts": REPEATED}, others="")


class _Turn(NamedTuple):
    node: Node
    by_model: bool
    parts: list[Node]
    calls: list[Node]
    responses: list[Node]
    """The last two are among `parts`."""


def check_contents(body: Node, profile: GeminiProfile) -> None:
    _CONTENT.check(body["systemInstruction"])
    for part in each_object(body["systemInstruction"]["parts"]):
        check_part(part, profile)
        if part.has("inlineData") or part.has("fileData"):
            part.flag("system-text", "The system prompt can hold only text.")
    if not body.fields.get("contents"):
        body["contents"].flag("contents-empty", "There is no turn.")
        return
    turns = [_read_turn(content, profile) for content in each_object(body["contents"])]
    if not turns:
        return
    # The start of the conversation may be in a cache.
    _check_pairing(turns, profile, starts_here=not body.has("cachedContent"))
    _check_ending(turns[-1], profile)
    if profile.mixes_tools:
        _check_signatures(turns)


def _is_strict(profile: GeminiProfile) -> bool:
    """An older name's profile also forbids prefill, in case a newer model serves it. That is no known refusal."""
    return profile.mixes_tools and not profile.prefill


def _read_turn(content: Node, profile: GeminiProfile) -> _Turn:
    _CONTENT.check(content)
    role, parts = (content.text("role") or "user").lower(), each_object(content["parts"])
    if role not in ("user", "model") and (role != "function" or profile.mixes_tools):
        flag = content["role"].flag_for_model if role == "function" else content["role"].flag
        flag("role", f"{show(role)} is not a role.", "Use user or model.")
    if not content.fields.get("parts") and (profile.mixes_tools or profile.issuer == "vertex"):
        (content.flag if profile.issuer == "vertex" else content.flag_for_model)(
            "parts-empty", "The turn has no parts."
        )
    turn = _Turn(content, role in ("model", "assistant"), parts, [], [])
    for part in parts:
        check_part(part, profile)
        if part.has("functionCall" if turn.by_model else "functionResponse"):
            (turn.calls if turn.by_model else turn.responses).append(part)
        elif part.has("functionCall") or part.has("functionResponse"):
            part.flag("role", f"A function {'response' if turn.by_model else 'call'} cannot stand in this role's turn.")
        elif turn.responses and profile.issuer == "vertex" and _is_strict(profile):
            part.flag_for_model("response-mixed", "On Vertex, the model takes no part after function responses.")
    return turn


def _check_pairing(turns: list[_Turn], profile: GeminiProfile, starts_here: bool) -> None:
    calls: list[Node] = []
    responses: list[Node] = []
    user_spoke = not starts_here
    for turn in turns if starts_here or not turns[0].responses else turns[1:]:
        if turn.responses:
            if calls and responses and profile.issuer == "vertex":
                turn.node.flag("response-split", "The responses to one turn's calls stand in several turns.")
            responses += turn.responses
        elif turn.by_model and not responses:  # The model's neighbouring turns are one step.
            calls += turn.calls
        else:
            _match(calls, responses, profile)
            calls, responses = list(turn.calls), []
        if turn.calls and not user_spoke:
            turn.node.flag("call-first", "No user turn comes before this function call.")
        user_spoke = user_spoke or not turn.by_model
    _match(calls, responses, profile)


def _match(calls: list[Node], responses: list[Node], profile: GeminiProfile) -> None:
    """Pair by id, then by name, and what is left by position."""
    for key in ("id", "name", None):
        if not (calls and responses):
            break
        waiting: dict[str | None, deque[Node]] = defaultdict(deque)
        for call in calls:
            waiting[key and call["functionCall"].text(key)].append(call)
        unmatched, answered = [], set()
        for response in responses:
            word = key and response["functionResponse"].text(key)
            if waiting[word] and (word or not key):
                answered.add(call := waiting[word].popleft())
                _check_agreement(call["functionCall"], response["functionResponse"], profile)
            else:
                unmatched.append(response)
        calls, responses = [call for call in calls if call not in answered], unmatched
    for call in calls:
        call.flag(
            "call-unanswered",
            f"The call of {show(call['functionCall'].text('name'))} has no response in the next turn.",
        )
    for response in responses:
        response.flag("response-orphan", "No call in the turn before is waiting for this response.")


def _check_agreement(call: Node, response: Node, profile: GeminiProfile) -> None:
    for key in ("name", "id"):
        wanted, given = call.text(key), response.text(key)
        if not wanted or given == wanted:
            continue
        detail = f"The call's `{key}` is {show(wanted)}, and the response's is {show(given)}."
        if given or key == "name":
            response[key].flag("response-mismatch", detail)
        elif profile.matches_call_ids:
            response[key].flag_for_model("response-mismatch", detail)


def _check_ending(last: _Turn, profile: GeminiProfile) -> None:
    if last.by_model and _is_strict(profile):
        last.node.flag_for_model("final-model-turn", "The history ends on the model, which this model refuses.")
    if last.parts and not profile.blank_text and all(part.text("text") == "" for part in last.parts):
        last.node.flag("text-empty", "The last turn has only empty text.")


def _check_signatures(turns: list[_Turn]) -> None:
    """Only the current turn counts. It starts after the last user turn that holds more than function responses."""
    for by_model, neighbours in groupby(reversed(turns), lambda turn: turn.by_model):
        step = list(neighbours)[::-1]
        if not by_model and any(len(turn.parts) > len(turn.responses) for turn in step):
            return
        first = next((call for turn in step for call in turn.calls), None)
        if first and not first.text("thoughtSignature"):
            first.flag_for_model("signature-missing", "The first call of this step has no `thoughtSignature`.")
