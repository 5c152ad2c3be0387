"""The import, and a first adapter for Anthropic, in a new interpreter."""

import os
import subprocess

from tools.bench.peers import PEERS
from tools.bench.routes import MODELS
from tools.bench.run import Run
from tools.bench.tables import at_least, figure, print_table, ratio
from tools.bench.workers import ROOT

_FIRST_USE = {
    "jargo": f"import jargo; jargo.adapter('anthropic', {MODELS['anthropic']!r})",
    "pipecat": "from pipecat.adapters.llm.services.anthropic_adapter import AnthropicLLMAdapter; AnthropicLLMAdapter()",
    "litellm": "import litellm; litellm.AnthropicConfig()",
    "rosetta": "import llm_rosetta; llm_rosetta.get_converter_for_provider('anthropic')",
}
_TIMED = """
from time import process_time
from tools.bench.isolation import isolate
isolate()
start = process_time()
{}
print((process_time() - start) * 1000)
"""
_REPEATS, _BUDGET_MS = 7, 1500
_NOTE = (
    "The import and a first Anthropic adapter, with warm bytecode. Milliseconds. "
    "The standard `logging`, `socket`, `re` and `typing` are loaded before the clock starts."
)


def report(run: Run) -> None:
    def measure(library: str, lap: int) -> float:
        command = [run.workers.pythons[library], "-c", _TIMED.format(_FIRST_USE[library])]
        times: list[float] = []
        # The first start of all may have to write the bytecode, so it is never the only one.
        while len(times) < (1 if lap else 2) or (len(times) < _REPEATS and sum(times) < _BUDGET_MS):
            done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True)
            times.append(float(done.stdout.split()[-1]))
        return min(times)

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    times = run.take_turns(measure)
    lead = times.lead_over("rosetta")
    row = [*(figure(times.get(library)) for library in ("jargo", *PEERS)), ratio(lead), at_least(lead, 2, "rosetta")]
    print_table("Start-up", _NOTE, ["jargo", *PEERS, "vs rosetta", "goal"], [row])
