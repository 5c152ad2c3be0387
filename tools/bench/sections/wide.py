"""Everything else, at one size and at ten times that size."""

import json
import subprocess
import sys
import tracemalloc
from collections.abc import Iterator
from importlib import import_module
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from tools.bench.routes import MODELS
from tools.bench.run import Run
from tools.bench.tables import at_most, figure, print_table
from tools.bench.timer import calls, least, settle
from tools.bench.workloads import next_turn, workload

Cost = tuple[float, float]
"""Milliseconds, and the peak in KB."""

_EVERY, _NONE = tuple(MODELS), ()
# Each function of `operations`: its title, its smaller size, the unit of that, and the targets it is timed for.
_OPERATIONS = {
    "check": ("`check`", 200, "messages", _EVERY),
    "redact": ("`redact`", 200, "messages", ("anthropic", "gemini", "openai")),
    "cache_diff": ("`cache_diff`", 200, "messages", ("anthropic", "gemini", "openai")),
    "trimmed": ("`trimmed` to half", 200, "messages", _NONE),
    "save": ("`to_json`", 200, "messages", _NONE),
    "load": ("`from_json`", 200, "messages", _NONE),
    "stream": ("`read_stream`", 10_000, "events", _EVERY),
    "damage": ("convert, all damaged", 200, "messages", _EVERY),
    "reasoning": ("convert, all reasoning", 200, "messages", _EVERY),
    "tools": ("convert, many tools", 50, "tools", ("anthropic", "gemini", "bedrock")),
}
_MOST_GROWTH = 12
_NOTE = (
    f"The goal is that time and peak memory grow about tenfold at most; above {_MOST_GROWTH}x is marked. The peak is "
    "what Python allocates beyond the input. For the command, both figures are those of the whole process."
)
# A child's peak counts its parent's memory, so the command is started from a process that holds nothing.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print((used.ru_utime + used.ru_stime) * 1000, used.ru_maxrss / (1024 if sys.platform == "darwin" else 1))
"""


def report(run: Run) -> None:
    header = ["what", "target", "size, 1x", "ms, 1x", "ms, 10x", "growth", "peak KB, 1x", "peak KB, 10x", "growth"]
    print_table("At ten times the size", _NOTE, header, _rows(run))


def _rows(run: Run) -> Iterator[list[str]]:
    for name, (title, size, unit, targets) in _OPERATIONS.items():
        for target in run.targets_among(targets) if targets else ["-"]:
            small, large = (run.workers.ask("jargo", cost, name, target, n, str(run.seed)) for n in (size, 10 * size))
            yield _row(title, target, f"{size:,} {unit}", small, large)
    voice = workload("voice", run.seed)
    files = [json.dumps(voice | {"messages": voice["messages"] * times}) for times in (1, 10)]
    yield _row("`jargo convert`, one file", "anthropic", "20 messages", *(_command(text, 3) for text in files))
    lines = [json.dumps(next_turn(f"{run.seed}:{line}")[1:] + next_turn(line)) for line in range(10_000)]
    files = ["\n".join(lines[:1000]), "\n".join(lines)]
    yield _row("`jargo convert`, JSON Lines", "anthropic", "1,000 lines", *(_command(text, 1) for text in files))


def _row(title: str, target: str, size: str, small: Cost, large: Cost) -> list[str]:
    row = [title, target, size]
    for before, after in zip(small, large, strict=True):
        row += [figure(before), figure(after), at_most(after / before, _MOST_GROWTH)]
    return row


async def cost(_: ModuleType, name: str, target: str, size: int, seed: str) -> Cost:
    operation = getattr(import_module("tools.bench.operations"), name)(target, size, seed)
    operation.run(operation.prepare())
    settle()
    time = await least(calls(operation.run, (operation.prepare() for _ in count())))
    given = operation.prepare()
    tracemalloc.start()
    operation.run(given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return time / 1000, peak / 1024


def _command(text: str, repeats: int) -> Cost:
    with TemporaryDirectory() as folder:
        file = Path(folder, "input.json")
        file.write_text(text)
        command = [sys.executable, "-m", "jargo", "convert", str(file), "--to", "anthropic", "--quiet"]
        outputs = [subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command]) for _ in range(repeats)]
    return min((float(time), float(peak)) for time, peak in map(bytes.split, outputs))
