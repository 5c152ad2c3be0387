from pathlib import Path

import pytest


def test_mypy_infers_the_output_and_the_union_of_selections(monkeypatch):
    api = pytest.importorskip("mypy.api", reason="mypy is in the dev extra")
    monkeypatch.chdir(Path(__file__).parents[2])
    report, _, status = api.run(["--strict", "--follow-imports=silent", "tests/calls/typed_use.py"])
    assert status == 0, report
