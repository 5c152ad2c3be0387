"""Convert jargo's hard cases with jargo and with its peers, and print the score as Markdown. Nothing is sent."""

import json
import re
from argparse import ArgumentParser
from collections.abc import Iterator

import jargo
from jargo.testing import Case, hard_cases
from tools.bench.peers import PEERS, add_peers_option
from tools.bench.tables import print_table
from tools.bench.workers import Workers
from tools.bench.workloads import Json
from tools.scoreboard.jobs import convert, settings_to_try

MODELS = {
    "anthropic": "claude-sonnet-4-6",
    "gemini": "gemini-3.5-flash",
    "openai": "gpt-4.1",
    "mistral": "mistral-medium-latest",
}
_DRIVEN = {
    "jargo": "`adapter.convert` with default options.",
    "pipecat": (
        "the provider's own service and SDK, through `run_inference`. Schemas that a `FunctionSchema` cannot hold "
        "go as custom tools, where the adapter takes those, and files in its own `file_base64` form."
    ),
    "litellm": (
        "`litellm.completion` with `modify_params` and `drop_params` on, with and without `ensure_alternating_roles`. "
        "It can send again with new ids when Anthropic refuses one, which does not count here."
    ),
    "rosetta": (
        "`ConversionPipeline` with the provider's shim: as its gateway builds it, without `force_conversion`, and "
        "without `hoist_system_messages`. It has no Mistral target."
    ),
}
_NOTE = (
    "A case passes if the first request passes jargo's `check` and keeps the case's text. We wrote both the cases, "
    "to be hard, and the check, so this is no sample of ordinary traffic. No provider was asked. "
    "Where several settings are tried, each target's best score is shown."
)

Faults = dict[tuple[str, str], dict[str, str | None]]
"""For each library and target that it has: each case's fault, or None."""


def main() -> None:
    parser = ArgumentParser(prog="python -m tools.scoreboard", description=__doc__)
    parser.add_argument("--failures", action="store_true", help="also list each failure and its cause")
    add_peers_option(parser)
    asked, cases = parser.parse_args(), hard_cases()
    with Workers(["jargo", *PEERS], asked.peers) as workers:
        print(f"{workers.versions()}.\nModels: {', '.join(MODELS.values())}.")
        faults: Faults = {
            (library, target): min(tried, key=lambda found: sum(map(bool, found.values())))
            for library in workers.pythons
            for target in MODELS
            if (tried := _try_each_setting(workers, library, target, cases))
        }
    print_table("Hard cases passed", _NOTE, ["library", *MODELS, "all"], _scores(faults))
    print("", *(f"- {library}: {how}" for library, how in _DRIVEN.items()), sep="\n")
    if asked.failures:
        rows = ([*cell, name, why] for cell, found in faults.items() for name, why in found.items() if why)
        print_table("Failures", "Each with its cause.", ["library", "target", "case", "cause"], rows)


def _try_each_setting(workers: Workers, library: str, target: str, cases: list[Case]) -> list[dict[str, str | None]]:
    def fault(case: Case, settings: Json) -> str | None:
        return _fault(workers.ask(library, convert, target, MODELS[target], case.data, settings), target, case)

    every = workers.ask(library, settings_to_try, target)
    return [{case.name: fault(case, settings) for case in cases} for settings in every]


def _fault(outcome: Json, target: str, case: Case) -> str | None:
    if "error" in outcome:
        return "raised " + re.sub(r"[\s|]+", " ", outcome["error"]).encode(errors="replace").decode()[:120]
    if problems := jargo.adapter(target, MODELS[target]).check(outcome["body"]):
        return ", ".join(dict.fromkeys(problem.code for problem in problems))
    sent = _comparable(json.dumps(outcome["body"], ensure_ascii=False))
    return next((f'lost "{text}"' for text in case.keep if _comparable(text) not in sent), None)


def _comparable(text: str) -> str:
    """Google's SDK writes base64 in the URL-safe alphabet, which loses nothing."""
    return text.replace("+", "-").replace("/", "_")


def _scores(faults: Faults) -> Iterator[list[str]]:
    for library in _DRIVEN:
        found = [list(faults.get((library, target), {}).values()) for target in MODELS]
        every = [fault for each in found for fault in each]
        yield [library, *map(_score, found), f"{_score(every)} ({every.count(None) / len(every):.0%})"]


def _score(found: list[str | None]) -> str:
    return f"{found.count(None)}/{len(found)}" if found else "-"


if __name__ == "__main__":
    main()
