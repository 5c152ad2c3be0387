"""What one run was asked to measure, and how its libraries take turns."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tools.bench.workers import Job, Workers


class Times(dict[str, float]):
    """The least time of each library that does the work."""

    def fastest_peer(self) -> str | None:
        return min(self.keys() - {"jargo"}, key=self.__getitem__, default=None)

    def lead_over(self, peer: str | None) -> float | None:
        return self[peer] / self["jargo"] if peer in self else None


class Run(NamedTuple):
    workers: Workers
    targets: list[str]
    workloads: list[str]
    modes: list[str]
    seed: int
    rounds: int

    def targets_among(self, known: Iterable[str]) -> list[str]:
        return [target for target in self.targets if target in known]

    def race(self, job: Job, *cell: Any) -> Times:
        """Gives each library the same seed for one cell. A job answers None for work that its library does not do."""
        return self.take_turns(lambda library, lap: self.workers.ask(library, job, f"{self.seed}:{cell}:{lap}", *cell))

    def take_turns(self, measure: Callable[[str, int], float | None]) -> Times:
        """Measures the libraries one after another, `rounds` times, so that a noisy moment falls on all of them."""
        times = Times()
        for lap in range(self.rounds):
            for library in self.workers.pythons:
                if (time := measure(library, lap)) is not None:
                    times[library] = min(time, times.get(library, time))
        return times
