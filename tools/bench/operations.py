"""Everything else that jargo does, on input that can be made larger. Only jargo's worker imports this."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

import jargo
from tools.bench import payloads
from tools.bench.libraries.jargo import adapter_for, open_context, request_for
from tools.bench.workloads import Json, Workload, history, make_tools, next_turn, prose, workload


class Operation(NamedTuple):
    run: Callable[[Any], object]
    prepare: Callable[[], Any]
    """Makes the input of one run, with no work saved from the last."""


def check(target: str, size: int, seed: str) -> Operation:
    body = request_for(target, open_context(history(size, seed))).body
    return Operation(adapter_for(target).check, lambda: body)


def redact(target: str, size: int, seed: str) -> Operation:
    body = request_for(target, open_context(history(size, seed))).body
    return Operation(jargo.redact, lambda: body)


def cache_diff(target: str, size: int, seed: str) -> Operation:
    context = open_context(history(size, seed))
    before = request_for(target, context).body
    context.add_messages(next_turn(seed))
    after = request_for(target, context).body
    return Operation(lambda pair: jargo.cache_diff(*pair, adapter_for(target)), lambda: (before, after))


def trimmed(_: str, size: int, seed: str) -> Operation:
    context = open_context(history(size, seed))
    budget = jargo.estimate_tokens(context) // 2
    return Operation(lambda fresh: fresh.trimmed(budget), context.copy)


def save(_: str, size: int, seed: str) -> Operation:
    return Operation(jargo.LLMContext.to_json, open_context(history(size, seed)).copy)


def load(_: str, size: int, seed: str) -> Operation:
    saved = open_context(history(size, seed)).to_json()
    return Operation(jargo.LLMContext.from_json, lambda: saved)


def stream(target: str, size: int, seed: str) -> Operation:
    events = payloads.stream(target, seed, size)
    return Operation(request_for(target, open_context(workload("voice"))).read_stream, lambda: events)


def damage(target: str, size: int, seed: str) -> Operation:
    given = history(size, seed)
    messages = [damaged for place, message in enumerate(given["messages"]) for damaged in _damaged(message, place)]
    return _conversion(target, {"messages": messages, "tools": given["tools"]})


def reasoning(target: str, size: int, seed: str) -> Operation:
    """Every assistant message opens with signed reasoning, by turns the target's own and another provider's."""
    given, rng = history(size, seed), random.Random(seed)
    messages: list[Any] = list(open_context(given).messages)
    issuers = (adapter_for(target).profile.issuer, "another")
    for place, message in enumerate(messages):
        if message.role == "assistant":
            signature, issuer = rng.randbytes(300).hex(), issuers[place % 2]
            thought = jargo.Reasoning(prose(rng, 100, 200), signature=signature, issuer=issuer)
            messages[place] = replace(message, parts=(thought, *message.parts))
    return _conversion(target, {"messages": messages, "tools": given["tools"]})


def tools(target: str, size: int, seed: str) -> Operation:
    return _conversion(target, {**workload("voice", seed), "tools": make_tools(random.Random(seed), size)})


def _conversion(target: str, given: Workload) -> Operation:
    def convert(fresh: Workload) -> object:
        request = request_for(target, open_context(fresh))
        return request.to_bytes(), request.changes

    return Operation(convert, lambda: given)


def _damaged(message: Json, place: int) -> list[Json]:
    """Calls get bad ids and cut arguments; results get lost, repeated or late; users bring blanks and system text."""
    if "tool_calls" in message:
        calls = [
            {**call, "id": f"{call['id']}.:", "function": {**call["function"], "arguments": '{"query": "cut'}}
            for call in message["tool_calls"]
        ]
        return [{**message, "tool_calls": calls}]
    if message["role"] == "tool":
        result = {**message, "tool_call_id": f"{message['tool_call_id']}.:"}
        return [[], [result, result], [{"role": "user", "content": "Still there?"}, result], [message]][place % 4]
    if message["role"] == "user":
        return [{"role": "system", "content": "Be brief \ud83d"}, {"role": "user", "content": " "}, message]
    return [message]
