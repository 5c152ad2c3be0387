"""A stream of Chat Completions chunks, added up to the reply that they spell."""

from collections.abc import Sequence
from typing import Any

from jargo.adapters.chat.pieces import Pieces, Sound, add_fields, whole
from jargo.adapters.chat.reply import as_exception, find_error, is_failed_generation
from jargo.jsontext import Json, snapshot
from jargo.reply import Delta, ReasoningDelta, TextDelta, ToolCallDelta


class _Calls:
    """A choice's tool calls. Some servers give every call the index 0, or none, and some give no ids."""

    __slots__ = ("_calls", "_places")

    def __init__(self) -> None:
        self._calls: list[Json] = []
        self._places: dict[tuple[int | None, str | None], int] = {}
        """Where the call with an index and an id is and, under no id, where the newest with that index is."""

    def add(self, piece: Json) -> Delta:
        function, known = _function_of(piece), self._places.get((piece.get("index"), None))
        if known is not None and len(function) == 1 and len(piece) == 2 and "index" in piece:
            more, so_far = function.get("arguments"), _function_of(self._calls[known]).get("arguments")
            if so_far and type(more) is str:  # Nearly every piece is just more of a call's arguments.
                so_far.append(more)
                return ToolCallDelta(known, more)
        piece = dict(piece)
        index, call_id, name = piece.pop("index", None), piece.pop("id", None), function.get("name") or None
        if call_id in ("", "null"):  # Mistral's SDK fills in a missing id with the word.
            call_id = None
        arguments = function.get("arguments", function.get("input"))
        if not isinstance(arguments, str | None):
            arguments = snapshot(arguments)
            piece["function"] = {**function, "arguments": arguments}
        place = self._place(index, call_id, name, arguments or "")
        call = self._calls[place]
        new_id, new_name = None if "id" in call else call_id, None if _function_of(call).get("name") else name
        add_fields(call, piece | {"id": new_id})
        return ToolCallDelta(place, arguments or "", new_id, new_name)

    def _place(self, index: int | None, call_id: str | None, name: str | None, arguments: str) -> int:
        place = self._places.get((index, call_id), self._places.get((index, None)))
        if place is None or (name and _is_another(self._calls[place], call_id, name, arguments)):
            place = len(self._calls)
            self._calls.append({})
        self._places[index, call_id] = self._places[index, None] = place
        return place

    def total(self) -> list[Json]:
        """A stream that was cut may leave a call with no name yet, which is no call."""
        return [call for call in self._calls if _function_of(call).get("name")]


def _function_of(call: Json) -> Json:
    return call.get("function") or call.get("custom") or {}


def _is_another(call: Json, call_id: str | None, name: str, arguments: str) -> bool:
    """Whether a piece that has a name begins a new call, or only repeats the name of this one."""
    function = _function_of(call)
    if not function.get("name"):
        return False
    if name != function["name"] or (call_id and "id" in call and call_id != call["id"]):
        return True
    last = (function.get("arguments") or [""])[-1]
    return not call_id and last.endswith("}") and arguments[:1] in ("", "{") and "id" not in call


class _Choice:
    """One of a reply's alternatives."""

    __slots__ = ("blocks", "calls", "details", "fields", "message", "text")

    def __init__(self) -> None:
        self.fields: Json = {"finish_reason": None}
        self.message: Json = {"role": "assistant"}
        self.text = Pieces()
        """The text since the last of `blocks`."""
        self.blocks: list[Json] = []
        """Mistral's content, which may be a list of parts."""
        self.details: list[Json] = []
        self.calls = _Calls()

    def feed(self, delta: Json) -> list[Delta]:
        deltas: list[Delta] = []
        thought = delta.get("reasoning_content") or delta.get("reasoning")
        if thought and type(thought) is str:
            deltas.append(ReasoningDelta(thought))
        for key, value in delta.items():
            if not value or key == "role":
                continue
            if key == "content":
                for block in [{"type": "text", "text": value}] if type(value) is str else value:
                    deltas += self._add_block(block)
            elif key == "tool_calls":
                deltas += map(self.calls.add, value)
            elif key == "function_call":
                deltas += [self.calls.add({"index": 0, "function": value})] if any(value.values()) else []
            elif key == "reasoning_details":
                text = "".join(map(self._add_detail, value))
                deltas += [ReasoningDelta(text)] if text and not thought else []
            elif key == "audio":
                deltas += self._add_audio(dict(value))
            else:
                add_fields(self.message, {key: value})
                deltas += [TextDelta(value)] if key == "refusal" else []
        return deltas

    def _add_block(self, block: Json) -> list[Delta]:
        if block.get("type", "text") == "text":
            self.text.append(block["text"])
            return [TextDelta(block["text"])] if block["text"] else []
        if any(self.text):
            self.blocks.append({"type": "text", "text": self.text})
            self.text = Pieces()
        is_thinking = block["type"] == "thinking"
        if not (is_thinking and self.blocks and self.blocks[-1]["type"] == "thinking"):
            self.blocks.append({})
        add_fields(self.blocks[-1], block)
        text = "".join(chunk.get("text", "") for chunk in block["thinking"]) if is_thinking else ""
        return [ReasoningDelta(text)] if text else []

    def _add_detail(self, piece: Json) -> str:
        last = self.details[-1] if self.details else {}
        goes_on = all(last.get(key) == piece.get(key) for key in ("type", "index"))
        if not goes_on or "data" in piece or (last.get("signature") and piece.get("text")):
            self.details.append({})
        add_fields(self.details[-1], piece)
        return piece.get("text") or piece.get("summary") or ""

    def _add_audio(self, piece: Json) -> list[Delta]:
        audio = self.message.setdefault("audio", {"data": Sound()})
        audio["data"].append(piece.pop("data", None) or "")
        add_fields(audio, piece)
        return [TextDelta(piece["transcript"])] if piece.get("transcript") else []

    def total(self) -> Json:
        content: Any = self.text or None
        if self.blocks:
            content = [*self.blocks, {"type": "text", "text": self.text}] if any(self.text) else self.blocks
        calls = self.calls.total()
        lists = {key: items for key, items in (("reasoning_details", self.details), ("tool_calls", calls)) if items}
        total: Json = whole(self.fields | {"message": self.message | {"content": content} | lists})
        return total


class ChatAssembler:
    __slots__ = ("_choices", "_fields", "finished")

    def __init__(self) -> None:
        self.finished = False
        self._fields: Json = {}
        self._choices = {0: _Choice()}

    def feed(self, event: Json) -> Sequence[Delta]:
        choices = event.get("choices")
        if choices is None and type(event.get("data")) is dict:  # Mistral's SDK wraps each chunk.
            return self.feed(event["data"])
        if not choices or "error" in event or "error" in choices[0]:
            self._check_for_error(event)
        usage = event.get("usage")
        if usage or not choices or not self._fields.get("id") or "x_groq" in event:
            self._note(event)
        if not choices:
            # The chunk with the usage comes last, and is all that some servers end with.
            self.finished = self.finished or bool(usage)
            return ()
        deltas: Sequence[Delta] = ()
        for piece in choices:
            index, delta = piece.get("index") or 0, piece.get("delta") or {}
            choice = self._choices.get(index) or self._choices.setdefault(index, _Choice())
            text = delta.get("content")
            if text and type(text) is str and len(delta) == 1:
                choice.text.append(text)
                made: Sequence[Delta] = (TextDelta(text),)
            elif len(delta) == 1 and delta.get("tool_calls"):
                made = list(map(choice.calls.add, delta["tool_calls"]))
            else:
                made = choice.feed(delta)
            if piece.get("logprobs"):
                add_fields(choice.fields, {"logprobs": piece["logprobs"]})
            if piece.get("finish_reason"):
                choice.fields |= {key: value for key, value in piece.items() if key not in ("delta", "logprobs")}
                self.finished = self.finished or index == 0
                self._note(event)
            if index == 0:
                deltas = [*deltas, *made] if deltas else made
        return deltas

    def _check_for_error(self, event: Json) -> None:
        error = find_error(event)
        if error is None:
            return
        if not is_failed_generation(error):
            raise as_exception(error, event)
        self._fields["error"] = error
        self.finished = True

    def _note(self, event: Json) -> None:
        self._fields.update((key, value) for key, value in event.items() if value and key != "choices")

    def reply(self) -> Json:
        choices = [{"index": index} | choice.total() for index, choice in sorted(self._choices.items())]
        return self._fields | {"object": "chat.completion", "choices": choices}
