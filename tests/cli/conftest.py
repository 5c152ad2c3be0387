import io
import json
import sys
from collections import namedtuple
from pathlib import Path

import pytest

from jargo.cli import main

TRIP = json.loads((Path(__file__).parents[2] / "examples" / "trip.json").read_text())
HELLO = [{"role": "user", "content": "Olá"}]
Ran = namedtuple("Ran", "status out err")


def lines(*values):
    return "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in values)


@pytest.fixture
def jargo(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder. Standard input is bytes, text, or a value to encode."""
    monkeypatch.chdir(tmp_path)

    def run(command, given=b""):
        text = given if isinstance(given, str | bytes) else json.dumps(given)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode() if type(text) is str else text)))
        try:
            status = main(command.split(" "))
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run
