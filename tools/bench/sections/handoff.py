"""What the official SDKs add to a turn, by each way of handing them a request."""

import json
from collections.abc import Iterator
from itertools import product
from types import ModuleType
from typing import Any

from tools.bench.run import Run
from tools.bench.tables import figure, print_table, ratio
from tools.bench.timer import conversions, least, settle
from tools.bench.workloads import workload

_WAYS = {"kwargs": "`**kwargs`", "extra_body": "`extra_body`", "post": "`post(content=...)`"}
_NOTE = (
    "A live context gains two messages, and jargo's request goes through the official SDK to a mock transport. "
    "Microseconds. The gain is that of the fastest way over `**kwargs`."
)


def report(run: Run) -> None:
    print_table("Handing over to an SDK", _NOTE, ["target", "workload", *_WAYS.values(), "gain"], _rows(run))


def _rows(run: Run) -> Iterator[list[str]]:
    for target, name in product(run.targets, run.workloads):
        times = run.workers.ask("jargo", time_ways, f"{run.seed}:{target}", target, name)
        gain = times["kwargs"] / min(times.values()) if len(times) > 1 else None
        yield [target, name, *(figure(times.get(way)) for way in _WAYS), ratio(gain)]


async def time_ways(driver: ModuleType, seed: str, target: str, name: str) -> dict[str, float]:
    from tools.bench.libraries.sdks import ways_for  # Only jargo's worker needs the SDKs.

    route, times = await driver.route(target), {}
    for way, send in ways_for(target).items():

        async def body(context: Any, send: Any = send) -> Any:
            return send(driver.request_for(target, context))

        sample = route.open(workload("voice"))
        sent = json.loads(await body(sample))
        if way != "kwargs" and sent != await route.params(sample):  # An SDK respells what it gets as keywords.
            raise RuntimeError(f"{way} changed the body")
        settle()
        times[way] = await least(conversions(route._replace(body=body), name, "turn_bytes", seed))
    return times
