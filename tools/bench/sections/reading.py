"""Reading native requests, replies and streams."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count, product
from types import ModuleType
from typing import Any

from tools.bench import payloads
from tools.bench.routes import READ_FORMATS
from tools.bench.run import Run, Times
from tools.bench.tables import at_least, figure, print_table, ratio
from tools.bench.timer import calls, least, settle
from tools.bench.workloads import parsed, workload

_STREAM_EVENTS = 1000
_PEERS = ("litellm", "rosetta")
_NOTE = (
    "From parsed JSON to each library's own types. Microseconds. The requests are the workloads as jargo writes them. "
    f"A reply is about 200 words and a tool call. A stream is {_STREAM_EVENTS:,} text events and a tool call. "
    "The peers only translate each event, and jargo also builds the reply. Pipecat reads only in a running pipeline."
)


def report(run: Run) -> None:
    print_table("Reading", _NOTE, ["format", "what", "jargo", *_PEERS, "vs fastest", "goal"], _rows(run))


def _rows(run: Run) -> Iterator[list[str]]:
    targets = run.targets_among(READ_FORMATS)
    for target, name in product(targets, run.workloads):
        yield _row(target, f"request, {name}", _race_requests(run, target, name))
    for kind, target in product(("reply", "stream"), targets):
        yield _row(target, kind, run.race(time_answers, target, kind))


def _row(target: str, what: str, times: Times) -> list[str]:
    lead = times.lead_over(times.fastest_peer())
    figures = [figure(times.get(library)) for library in ("jargo", *_PEERS)]
    return [target, what, *figures, ratio(lead), at_least(lead, 2, "fastest") if lead else "-"]


def _race_requests(run: Run, target: str, name: str) -> Times:
    """Each body is read once, because llm-rosetta caches by value."""
    laps = [run.workers.ask("jargo", write_requests, f"{run.seed}:{lap}", target, name) for lap in range(run.rounds)]
    return run.take_turns(lambda library, lap: run.workers.ask(library, time_requests, target, laps[lap]))


async def write_requests(driver: ModuleType, seed: str, target: str, name: str) -> list[str]:
    given = [workload(name, f"{seed}:{target}:{number}") for number in range(20 if name == "voice" else 4)]
    given[0]["messages"][-1]["content"] = payloads.LAST_WORD
    return [driver.request_for(target, driver.open_context(each)).to_bytes().decode() for each in given]


async def time_requests(driver: ModuleType, target: str, bodies: list[str]) -> float | None:
    if (read := driver.readers(target).request) is None:
        return None
    return await _time(read, (json.loads(body) for body in bodies), read)


async def time_answers(driver: ModuleType, seed: str, target: str, kind: str) -> float | None:
    if (read := getattr(driver.readers(target), kind)) is None:
        return None
    if kind == "reply":
        return await _time(read, (parsed(payloads.reply(target, f"{seed}:{n}")) for n in count()), read)
    streams = (parsed(payloads.stream(target, f"{seed}:{n}", _STREAM_EVENTS)) for n in count())
    return await _time(lambda events: deque(read(events), maxlen=0), streams, lambda events: list(read(events)))


async def _time(read: Callable[[Any], object], inputs: Iterator[Any], keep: Callable[[Any], object]) -> float:
    """The first input warms the reader, and proves that it reads to the end."""
    if payloads.LAST_WORD not in repr(keep(next(inputs))):
        raise RuntimeError("the reader lost the last word")
    settle()
    return await least(calls(read, inputs))
