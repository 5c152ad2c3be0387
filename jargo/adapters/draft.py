"""A converted request before anything is written: immutable, and cheap to make for each new turn."""

from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct

from jargo.adapters.setup import Setup
from jargo.findings import Change
from jargo.jsontext import Json, decode, encode
from jargo.messages import Message
from jargo.repair.binding import Writer
from jargo.repair.fold import Policy
from jargo.schema import ValueMap

if TYPE_CHECKING:
    from jargo.adapters.answers import ReplyStream
    from jargo.adapters.base import Adapter
    from jargo.reply import Reply
    from jargo.request import Request


class Envelope(Struct, frozen=True):
    """All of a request but its history. Requests share one for as long as it stays the same."""

    adapter: "Adapter[Any]"
    setup: Setup
    json: bytes
    """The body, with the history's key last."""
    opens_history: bool
    """Whether the list under that key has items already."""
    changes: list[Change]
    policy: Policy
    own_names: dict[str, str]
    output_mapping: ValueMap | None

    @classmethod
    def of(cls, adapter: "Adapter[Any]", setup: Setup, body: Json, *rest: Any) -> Self:
        leading = body[adapter.history_key] = body.pop(adapter.history_key, [])
        return cls(adapter, setup, encode(body), bool(leading), *rest)


class EncodedHistory:
    """The settled messages as JSON, each followed by a comma. It only grows, so all of a fold's requests share it."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.buffer = bytearray()
        self.offsets = [0]

    def __reduce__(self) -> tuple[Any, ...]:
        return EncodedHistory, ()


def _encode_items(write: Writer, messages: list[Message]) -> bytes:
    items = encode(write(messages))[1:-1]
    return items + b"," if items else b""


class Draft(Struct, frozen=True):
    """`settled` and `fold_changes` belong to the fold and may have grown since; only their first items are ours."""

    envelope: Envelope
    write: Writer
    settled: list[Message]
    count: int
    tail: list[Message]
    marked: dict[int, Message]
    """The messages that carry cache markers, by position."""
    encoded: EncodedHistory
    ends_on_filler: bool
    fold_changes: list[Change]
    change_count: int
    last_changes: list[Change]

    def history(self) -> list[Message]:
        """The repaired messages, without cache markers."""
        return self.settled[: self.count] + self.tail

    def changes(self) -> tuple[Change, ...]:
        return (*self.envelope.changes, *self.fold_changes[: self.change_count], *self.last_changes)

    def marked_history(self) -> list[Message]:
        messages = self.history()
        for position, message in self.marked.items():
            messages[position] = message
        return messages

    def rewritten(self, history: list[Message], changes: list[Change]) -> "Draft":
        """This request with another repaired history, and the changes that led to it."""
        return Draft(
            self.envelope, self.write, [], 0, history, {}, EncodedHistory(), self.ends_on_filler, [], 0, changes
        )

    def body(self) -> Json:
        body: Json = decode(self.envelope.json)
        body[self.envelope.adapter.history_key] += self.write(self.marked_history())
        return body

    def to_bytes(self) -> bytes:
        """Encodes only what no earlier request has, and copies the rest once."""
        write, count, encoded, tail = self.write, self.count, self.encoded, self.tail
        pieces: list[bytes | memoryview] = [self.envelope.json[:-2] + b"," * self.envelope.opens_history]
        with encoded.lock:
            buffer, offsets = encoded.buffer, encoded.offsets
            for message in self.settled[len(offsets) - 1 : count]:
                buffer += _encode_items(write, [message])
                offsets.append(len(buffer))
            start = 0
            for position, message in self.marked.items():
                if position < count:
                    pieces += (memoryview(buffer)[start : offsets[position]], _encode_items(write, [message]))
                    start = offsets[position + 1]
                else:
                    tail = [*tail[: position - count], message, *tail[position - count + 1 :]]
            pieces += (memoryview(buffer)[start : offsets[count]], _encode_items(write, tail))
            while not pieces[-1]:
                pieces.pop()
            if pieces[-1][-1:] == b",":
                pieces[-1] = pieces[-1][:-1]
            pieces.append(b"]}")
            whole = b"".join(pieces)
            pieces.clear()  # The buffer cannot grow while a view of it is alive.
        return whole

    def path(self) -> str:
        return self.envelope.adapter.write_path(self.envelope.setup)

    def headers(self) -> dict[str, str]:
        return self.envelope.adapter.write_headers(self.envelope.setup)

    def kwargs(self) -> Json:
        return self.envelope.adapter.write_kwargs(self.body(), self.envelope.setup)

    def events(self) -> list[Json]:
        return self.envelope.adapter.write_events(self.body(), self.envelope.setup)

    def read_reply(self, request: "Request", reply: Any) -> "Reply":
        from jargo.adapters.answers import read_reply

        return read_reply(request, self, reply)

    def stream(self, request: "Request") -> "ReplyStream":
        from jargo.adapters.answers import ReplyStream

        return ReplyStream(request, self)
