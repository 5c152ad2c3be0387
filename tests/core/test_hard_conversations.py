import json
import re

import pytest

from jargo import ConversionError, LLMContext
from tests.core.conversations import ASK, HISTORIES, TOOL_SETS
from tests.core.kit import EVERY, convert, sent, tool

CASES = {name: (messages, [tool()]) for name, messages in HISTORIES.items()} | {
    name: ([ASK], tools) for name, tools in TOOL_SETS.items()
}
FAULTS = {
    **dict.fromkeys(
        ("a listing as a result", "a record with data as a result"), "a tool's data is refused as a bad part"
    ),
    **dict.fromkeys(
        ("search hits as a result", "a record as a result"), "a tool's data is read as a part, and loses keys"
    ),
    **dict.fromkeys(("a CSV that Windows calls Excel", "source code"), "text under an unlisted media type is refused"),
    "a reasoning part": "the part type 'reasoning' is refused",
    "stray keys on a blank turn": "any key of a message without content is taken for a misspelling",
    "a null tool name": "a null name is refused, though an empty one is repaired",
    "an image with its header twice": "a doubled data URL header is not mended",
    "an image with escaped padding": "percent escapes in a base64 data URL are not undone",
    "an empty file": "an empty text file is refused",
}


def _case(name):
    return pytest.param(
        *CASES[name], id=name, marks=[pytest.mark.xfail(strict=True, reason=FAULTS[name])] if name in FAULTS else []
    )


@pytest.mark.parametrize(("messages", "tools"), [_case(name) for name in CASES])
def test_every_target_accepts_it_and_is_sent_its_words(messages, tools):
    given = json.dumps([messages, tools])
    lacks = {"image": "iVBOR" in given, "document": "JVBER" in given}
    for adapter in EVERY:
        if any(held and getattr(adapter.profile, kind) is None for kind, held in lacks.items()):
            with pytest.raises(ConversionError):
                adapter.convert(LLMContext(messages, tools))
            continue
        wire = sent(convert(adapter, messages, tools, enable_prompt_caching=True))
        assert [word for word in re.findall(r"keep\d", given) if word not in wire] == [], adapter
