"""The memory that a live context holds."""

import gc
import json
import tracemalloc
from collections.abc import Iterator
from types import ModuleType

from tools.bench.routes import Route, compact
from tools.bench.run import Run
from tools.bench.tables import at_most, figure, print_table, ratio
from tools.bench.workloads import next_turn, workload

_LIMIT = 4
_NOTE = (
    "What a context holds, as a multiple of its JSON size: alone, and in all after two turns with one adapter. "
    f"The goal is {_LIMIT}x at most. The last column is the most that stayed allocated once the context was gone."
)


def report(run: Run) -> None:
    print_table("Memory held", _NOTE, ["workload", "JSON, KB", "alone", *run.targets, "left, KB"], _rows(run))


def _rows(run: Run) -> Iterator[list[str]]:
    for name in run.workloads:
        size = len(compact(workload(name, run.seed)))
        alone, used, left = zip(*(run.workers.ask("jargo", held, t, name, run.seed) for t in run.targets), strict=True)
        multiples = [at_most(total / size, _LIMIT) for total in used]
        yield [name, figure(size / 1024), ratio(min(alone) / size), *multiples, figure(max(left) / 1024)]


async def held(driver: ModuleType, target: str, name: str, seed: int) -> tuple[int, int, int]:
    """Bytes allocated with a new context, after it has been used, and after it is gone."""
    route, text = await driver.route(target), compact(workload(name, seed))
    await _use(route, route.open(workload(name, "warm-up")))
    tracemalloc.start()
    context = route.open(json.loads(text))
    alone = _allocated()
    await _use(route, context)
    used = _allocated()
    del context
    left = _allocated()
    tracemalloc.stop()
    return alone, used, left


async def _use(route: Route, context: object) -> None:
    for turn in range(2):
        route.add(context, next_turn(turn))
        await route.params(context)
        await route.body(context)


def _allocated() -> int:
    gc.collect()
    return tracemalloc.get_traced_memory()[0]
