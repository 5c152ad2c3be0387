"""One worker for each library, kept alive so that the libraries can take turns at each cell."""

import json
import os
import platform
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from subprocess import PIPE, Popen
from types import ModuleType
from typing import Any

from tools.bench.peers import DISTRIBUTIONS, python_for

ROOT = Path(__file__).resolve().parents[2]

Job = Callable[..., Awaitable[Any]]
"""A module's own function. A worker calls it with its library's driver; the other arguments and the result are JSON."""


class Workers(ExitStack):
    def __init__(self, libraries: list[str], peers_folder: Path | None) -> None:
        super().__init__()
        self.pythons = {library: python_for(library, peers_folder) for library in libraries}
        self._running: dict[str, Popen[str]] = {}

    def ask(self, library: str, job: Job, *arguments: Any) -> Any:
        worker = self._running.get(library) or self._start(library)
        assert worker.stdin and worker.stdout
        print(json.dumps([f"{job.__module__}:{job.__name__}", arguments]), file=worker.stdin, flush=True)
        answer = worker.stdout.readline()
        if not answer:
            sys.exit(f"{library} failed in {job.__name__}{str(arguments)[:200]}")
        return json.loads(answer)

    def versions(self) -> str:
        """Each library and its version. Figures from different Pythons do not compare, so that is refused."""
        named = []
        for library in self.pythons:
            release, python = self.ask(library, _versions, DISTRIBUTIONS[library])
            if python != platform.python_version():
                sys.exit(f"{library} is installed on Python {python}, and jargo on {platform.python_version()}")
            named.append(f"{DISTRIBUTIONS[library]} {release}")
        return ", ".join(named)

    def _start(self, library: str) -> Popen[str]:
        command = [self.pythons[library], "-m", "tools.bench.worker", library]
        environment = os.environ | {"PYTHONHASHSEED": "0"}
        worker = Popen(command, stdin=PIPE, stdout=PIPE, text=True, cwd=ROOT, env=environment)
        self._running[library] = self.enter_context(worker)
        return worker


async def _versions(_: ModuleType, distribution: str) -> tuple[str, str]:
    return version(distribution), platform.python_version()
