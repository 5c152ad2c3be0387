"""Replies and streams, read back into the caller's own names and shapes. The same for every format."""

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import msgspec
from msgspec.structs import astuple, replace

from jargo.adapters.draft import Draft
from jargo.errors import IncompleteReply, InputError, ProviderError
from jargo.intake.typed import check_part
from jargo.jsontext import Json, decode, encode, parse_object
from jargo.messages import Message, Part, Reasoning, Text, ToolCall
from jargo.profiles import Spelling
from jargo.reading import brief, read_json_object
from jargo.repair.binding import bind
from jargo.repair.spelling import respell_id
from jargo.reply import Delta, FinishReason, Reply, ToolCallDelta, Usage
from jargo.request import Request

# What a format's reader raises when it meets a shape that no provider sends.
_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, RecursionError, OverflowError)


def read_reply(request: Request, draft: Draft, given: Any, finish_reason: FinishReason | None = None) -> Reply:
    envelope = draft.envelope
    try:
        raw = given if type(given) is dict else read_json_object(given)
        answer = envelope.adapter.read_answer(raw)
        if not all(type(count) is int and 0 <= count < 2**63 for count in astuple(answer.usage)):
            raise InputError("a token count is not a count", "usage")
        parts = tuple([_own_part(part, position, draft) for position, part in enumerate(answer.parts)])
    except _WRONG_SHAPE as error:
        _refuse_shape(error, "reply", draft)
    if envelope.adapter.profile.binds_reasoning and any(type(part) is Reasoning for part in parts):
        prefix = envelope.policy.prefix(envelope.setup.prompt, envelope.adapter.write_messages)
        parts = bind(parts, prefix.digest(draft.history()))
    finish_reason = finish_reason or answer.finish_reason
    message = Message("assistant", parts, None, answer.native, draft.ends_on_filler, finish_reason == "paused")
    return Reply(_own_output(message, draft), finish_reason, answer.usage, request, raw)


def _refuse_shape(error: Exception, what: str, draft: Draft) -> NoReturn:
    cause = (
        str(error)
        if isinstance(error, InputError)
        else f"{type(error).__name__}: {brief(error.args[0]) if error.args else ''}"
    )
    raise InputError(f"is not in the form that {draft.envelope.adapter.target} sends ({cause})", what) from None


def _own_part(part: Part, position: int, draft: Draft) -> Part:
    if type(part) is Text and type(part.text) is str and part.signature is None:
        return part
    if type(part) is not ToolCall:
        return check_part(part)
    envelope = draft.envelope
    if {type(part.id), type(part.name), type(part.raw_arguments), type(part.signature or "")} != {str}:
        raise InputError("a tool call has a field that is not text")
    if not part.id:  # Made from the call and its place in the conversation, so that reading twice gives the same id.
        seed = f"{draft.count + len(draft.tail)}:{position}:{part.name}:{part.raw_arguments}"
        part = replace(part, id=respell_id(seed, Spelling()))
    mapping = envelope.policy.mappings.get(part.name)
    if mapping and (wire := parse_object(part.raw_arguments)) is not None:
        own = mapping.from_wire(wire)
        if isinstance(own, dict) and own != wire:
            part = replace(part, raw_arguments=encode(own).decode())
    return replace(part, name=envelope.own_names[part.name]) if part.name in envelope.own_names else part


def _own_output(message: Message, draft: Draft) -> Message:
    """A structured answer in the shape of the caller's schema, where the request had to state another."""
    mapping = draft.envelope.output_mapping
    if mapping is None:
        return message
    try:
        wire = decode(message.text)
    except (msgspec.DecodeError, UnicodeEncodeError, RecursionError):
        return message
    if (own := mapping.from_wire(wire)) == wire:
        return message
    last = max(position for position, part in enumerate(message.parts) if type(part) is Text)
    parts = [
        replace(part, text=encode(own).decode()) if type(part) is Text else part
        for position, part in enumerate(message.parts)
        if position == last or type(part) is not Text
    ]
    return replace(message, parts=tuple(parts))


class ReplyStream:
    """Reads one stream. Events are dicts, the official SDK's objects, or the JSON text of each event's data."""

    def __init__(self, request: Request, draft: Draft) -> None:
        self._request, self._draft = request, draft
        self._assembler = draft.envelope.adapter.assembler()
        self._ends_at_finish = draft.envelope.adapter.ends_at_finish
        self._own_names = draft.envelope.own_names

    def feed(self, event: Any) -> Sequence[Delta]:
        """Take the next event, and return what it adds. An error event raises `ProviderError`."""
        return list(self._read((event,)))

    def deltas(self, events: Iterable[Any]) -> Iterator[Delta]:
        """Yield each delta as its event arrives. Raises `IncompleteReply` if the events stop short."""
        return self._read(events, to_the_end=True)

    async def adeltas(self, events: AsyncIterable[Any]) -> AsyncIterator[Delta]:
        async for event in events:
            for delta in self.feed(event):
                yield delta
            if self._ends_at_finish and self.finished:
                break
        self._require_end()

    def read(self, events: Iterable[Any]) -> Reply:
        """Take all of the events, and return the reply."""
        if isinstance(events, str | bytes | dict) or not isinstance(events, Iterable):
            raise InputError(f"must be a sequence of events, not {type(events).__name__}", "events")
        deque(self._read(events), maxlen=0)
        return self.reply()

    @property
    def finished(self) -> bool:
        """Whether the provider has ended the reply. A socket's events go on after that."""
        return self._assembler.finished

    def reply(self) -> Reply:
        """The whole reply. Raises `IncompleteReply` if the provider has not ended it."""
        self._require_end()
        return read_reply(self._request, self._draft, self._native())

    def partial(self) -> Reply:
        """The reply so far, for when the user interrupts. Its message can be added to a context."""
        if self._assembler.finished:
            return self.reply()
        native = self._native()
        try:
            return read_reply(self._request, self._draft, native, "incomplete")
        except (InputError, ProviderError):  # So little came that it is not yet a reply.
            message = Message("assistant", after_filler=self._draft.ends_on_filler)
            return Reply(message, "incomplete", Usage(), self._request, native)

    def _read(self, events: Iterable[Any], *, to_the_end: bool = False) -> Iterator[Delta]:
        assembler, renames, ends_at_finish = self._assembler, self._own_names, self._ends_at_finish
        feed = assembler.feed
        for event in events:
            try:
                if type(event) is dict:
                    deltas = feed(event)
                else:
                    deltas = () if event in ("[DONE]", b"[DONE]") else feed(read_json_object(event))
            except _WRONG_SHAPE as error:
                _refuse_shape(error, "event", self._draft)
            for delta in deltas:
                yield self._renamed(delta) if renames else delta
            if ends_at_finish and assembler.finished:  # A socket stays open after its reply.
                break
        if to_the_end:
            self._require_end()

    def _native(self) -> Json:
        try:
            return self._assembler.reply()
        except _WRONG_SHAPE as error:
            _refuse_shape(error, "events", self._draft)

    def _require_end(self) -> None:
        if not self._assembler.finished:
            raise IncompleteReply("the stream ended before the provider ended the reply", self.partial())

    def _renamed(self, delta: Delta) -> Delta:
        if type(delta) is ToolCallDelta and type(delta.name) is str and delta.name in self._own_names:
            return replace(delta, name=self._own_names[delta.name])
        return delta
