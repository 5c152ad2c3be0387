"""From a conversation to a request: the main table."""

import json
from collections.abc import Iterator
from itertools import product
from types import ModuleType

from tools.bench.peers import PEERS
from tools.bench.routes import Route
from tools.bench.run import Run
from tools.bench.tables import at_least, figure, print_table, ratio
from tools.bench.timer import conversions, least, settle
from tools.bench.workloads import workload

MODES = {
    "cold": "Dicts never seen before become a context, and then the request's parameters.",
    "turn": "A live context gains two messages, and becomes the request's parameters.",
    "turn_bytes": "A live context gains two messages, and becomes the JSON bytes of the request.",
}
_BYTES_GOALS = {"voice": 3, "agent": 50, "long": 50, "media": 20}
# Here Pipecat and llm-rosetta pass the caller's dicts on almost unchecked, so the goal is set against LiteLLM.
_OPENAI_SHAPED = ("openai", "responses", "mistral")

_routes: dict[str, Route] = {}


def report(run: Run) -> None:
    header = ["target", "workload", "jargo", *PEERS, "vs fastest", "vs litellm", "goal"]
    for mode in run.modes:
        print_table(f"`{mode}`", f"{MODES[mode]} Microseconds.", header, _rows(run, mode))


def _rows(run: Run, mode: str) -> Iterator[list[str]]:
    for target, name in product(run.targets, run.workloads):
        times = run.race(time_conversion, target, name, mode)
        fastest, litellm = times.lead_over(times.fastest_peer()), times.lead_over("litellm")
        if mode == "turn_bytes":
            goal = at_least(fastest, _BYTES_GOALS[name], "fastest")
        else:
            goal = at_least(litellm, 2, "litellm") if target in _OPENAI_SHAPED else at_least(fastest, 2, "fastest")
        figures = [figure(times.get(library)) for library in ("jargo", *PEERS)]
        yield [target, name, *figures, ratio(fastest), ratio(litellm), goal]


async def time_conversion(driver: ModuleType, seed: str, target: str, name: str, mode: str) -> float | None:
    if target not in driver.TARGETS:
        return None
    if target not in _routes:
        _routes[target] = await _warmed(await driver.route(target))
    return await least(conversions(_routes[target], name, mode, seed))


async def _warmed(route: Route) -> Route:
    """Loads lazy imports, and proves that the conversation reaches the body."""
    sample = workload("voice")
    last_words = sample["messages"][-1]["content"]
    sent = json.loads(await route.body(route.open(sample)))
    if last_words not in json.dumps(sent, ensure_ascii=False):
        raise RuntimeError("the last message did not reach the body")
    settle()
    return route
