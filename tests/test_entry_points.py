"""A third party adds a target from outside the package, with the adapter that docs/extending.md shows."""

import json
import re
import sys
from pathlib import Path

import pytest

import jargo
from jargo.cli import main
from jargo.testing import AdapterConformance

PAGE = Path(__file__).parent.parent / "docs/extending.md"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    source = next(
        block for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL) if "class" in block
    )
    (tmp_path / "acme_jargo.py").write_text(source.partition("\nprint(")[0])
    metadata = tmp_path / "acme_jargo-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: acme-jargo\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[jargo.adapters]\nacme = acme_jargo:Acme\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield metadata
    sys.modules.pop("acme_jargo", None)


def test_it_is_listed_after_jargos_own_targets(capsys):
    assert jargo.targets()[-1] == "acme"
    assert main(["targets"]) == 0
    assert capsys.readouterr().out.splitlines()[-1].startswith("acme")


def test_the_command_converts_for_it(capsys):
    assert main(["convert", str(PAGE.parent.parent / "examples/trip.json"), "--to", "acme", "--model", "acme-1"]) == 0
    assert json.loads(capsys.readouterr().out)["prompt"] == "You plan trips. Be brief."


def test_an_entry_point_that_is_no_adapter_is_refused(installed):
    (installed / "entry_points.txt").write_text("[jargo.adapters]\nacme = json:JSONDecoder\n")
    with pytest.raises(jargo.InputError, match=r"not a subclass of jargo\.Adapter"):
        jargo.adapter("acme")


class TestItKeepsThePromises(AdapterConformance):
    seeds = range(30)

    @pytest.fixture(autouse=True)
    def acme(self, installed):
        self.adapter = jargo.adapter("acme", "acme-1")
