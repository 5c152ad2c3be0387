"""Golden tests, hard cases and a conformance suite, for your own contexts and your own adapters.

Nothing here imports pytest: a failure is an `AssertionError`.
"""

from jargo.testing.conformance import AdapterConformance
from jargo.testing.corpus import Case, hard_cases
from jargo.testing.golden import UPDATE_VARIABLE, assert_golden, outcome
from jargo.testing.histories import Sample, sample

__all__ = [
    "UPDATE_VARIABLE",
    "AdapterConformance",
    "Case",
    "Sample",
    "assert_golden",
    "hard_cases",
    "outcome",
    "sample",
]
