"""The repaired history, and the rules for which message may follow which."""

from copy import copy
from typing import Any, Self

from jargo.messages import Media, Message, Part, Text, ToolCall
from jargo.profiles import Profile
from jargo.repair.cache import Slot, lift_marks
from jargo.repair.crowding import is_crowded, spread
from jargo.repair.report import Report
from jargo.repair.rules import FormatRules, Owed

FILLER = Message("user", (Text("."),))
BRIDGE = Message("assistant", (Text("Understood."),))


class Turns:
    """Every message in `out` but the last is final, which is what lets a later request reuse them."""

    def __init__(self, rules: FormatRules[Any], report: Report) -> None:
        self.rules, self.report = rules, report
        self.profile: Profile = rules.profile
        self.out: list[Message] = []
        self.start = 0
        """The position of `out[0]` in the whole history. A fork holds only the end of it."""
        self.marks: list[Slot] = []
        """The caller's cache markers. They are kept apart, as a newer one may push an older one out."""
        self.lifts_marks = False
        self.has_native = False
        self.owed: Owed = {}
        self.answered = False
        """The model has answered `out` as it stands, though with nothing that could be kept."""

    def fork(self, report: Report) -> Self:
        twin = copy(self)
        twin.report, twin.out, twin.marks = report, self.out[-1:], [*self.marks]
        twin.start = len(self.out) - len(twin.out)
        return twin

    @property
    def last_role(self) -> str | None:
        return self.out[-1].role if self.out else None

    def fits_beside_results(self, parts: tuple[Part, ...]) -> bool:
        allowed = () if self.owed else self.profile.beside_results
        return all(part.kind in allowed or (isinstance(part, Media) and part.media_type in allowed) for part in parts)

    def add_filler(self, cause: str) -> None:
        self.report.change("filler-turn", f'the user turn "." added: {cause}')
        self.append(FILLER)

    def append(self, message: Message) -> None:
        if self._has_limited_media(message) and is_crowded(message.parts, self.profile):
            self.report.change("media-spread", "media spread over several messages: one may not hold so much")
            for piece in spread(message, self.profile):
                self._append(piece)
        else:
            self._append(message)

    def _has_limited_media(self, message: Message) -> bool:
        return bool(self.profile.media_per_message) and any(isinstance(part, Media) for part in message.parts)

    def _has_room(self, last: Message, message: Message) -> bool:
        if last.role == "tool" and not self.fits_beside_results(message.parts):
            return False
        return not (self._has_limited_media(message) and is_crowded(last.parts + message.parts, self.profile))

    def _append(self, message: Message) -> None:
        out = self.out
        if self.has_native:
            message = self._settle_hosted(message)
        if out and out[-1].role != "assistant" and message.role != "assistant":
            message = self._after_user_side(out[-1], message)
        elif message.role == "assistant":
            if out and out[-1].role == "assistant" and self.profile.neighbours != "any":
                message = self._merged(message)
            if not out and self.profile.opening != "any":
                self._open_with(message)
        if self.lifts_marks:
            message, marks = lift_marks(message, "turns", self.start + len(out), self.rules, self.report)
            self.marks += marks
        out.append(message)
        self.answered = False

    def _settle_hosted(self, message: Message) -> Message:
        if message.role == "user" and self.owed:
            self._append(Message("assistant"))
        elif message.role == "assistant":
            message, self.owed = self.rules.settle_hosted_calls(message, self.owed, self.report)
        return message

    def _after_user_side(self, last: Message, message: Message) -> Message:
        profile = self.profile
        alternate = profile.neighbours == "alternate"
        if message.role == "tool":
            needs_bridge = self.answered
        elif message.role != "user":
            needs_bridge = False
        elif last.role in ("system", "developer"):
            needs_bridge = profile.late_system == "before_assistant"
        elif alternate and not self.answered and self._has_room(last, message):
            return self._merged(message)
        else:
            needs_bridge = alternate or (last.role == "tool" and not profile.user_after_results)
        if needs_bridge:
            self.report.change(
                "bridge-turn", f"a short assistant turn added: the model takes no {message.role} turn here"
            )
            self.out.append(BRIDGE)
        return message

    def _open_with(self, message: Message) -> None:
        if self.profile.opening == "user" or any(type(part) is ToolCall for part in message.parts):
            self.add_filler("the model needs one before this assistant turn")
            # Markers on a merged message were noted at the position that the filler now has.
            self.marks = [mark.moved(1) for mark in self.marks]

    def _merged(self, message: Message) -> Message:
        last = self.out.pop()
        self.report.change("turns-merged", f"joined to the {last.role} message before it")
        return Message(last.role, last.parts + message.parts, last.name, last.native, paused=message.paused)
