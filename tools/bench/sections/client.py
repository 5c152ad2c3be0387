"""A whole turn through each library's own client."""

from collections.abc import Iterator
from itertools import product
from types import ModuleType

from tools.bench import payloads
from tools.bench.routes import compact
from tools.bench.run import Run
from tools.bench.tables import at_least, figure, print_table, ratio
from tools.bench.timer import conversions, least, settle
from tools.bench.workloads import workload

_NOTE = (
    "A live context gains two messages and is sent to a mock transport, and the reply is read: "
    "`jargo.Client.send` against `litellm.completion`. Microseconds."
)


def report(run: Run) -> None:
    print_table("A whole turn", _NOTE, ["target", "workload", "jargo", "litellm", "vs litellm", "goal"], _rows(run))


def _rows(run: Run) -> Iterator[list[str]]:
    for target, name in product(run.targets_among(("anthropic", "gemini", "openai")), run.workloads):
        times = run.race(time_turn, target, name)
        lead = times.lead_over("litellm")
        goal = at_least(lead, 10, "litellm") if name == "agent" else "-"
        yield [target, name, figure(times["jargo"]), figure(times.get("litellm")), ratio(lead), goal]


async def time_turn(driver: ModuleType, seed: str, target: str, name: str) -> float | None:
    if not hasattr(driver, "client_route"):
        return None
    route = driver.client_route(target, compact(payloads.reply(target, seed)))
    reply = await route.params(route.open(workload("voice")))
    if payloads.LAST_WORD not in repr(reply):
        raise RuntimeError("the reply was not read")
    settle()
    return await least(conversions(route, name, "turn", seed))
