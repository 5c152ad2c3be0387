"""One adapter's work on one history, kept from each request to the next."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from jargo.adapters.draft import Draft, EncodedHistory, Envelope
from jargo.adapters.setup import Setup
from jargo.jsontext import Json
from jargo.messages import AnyMessage, Message
from jargo.options import Settings
from jargo.profiles import Profile
from jargo.profiles.base import HELD_HISTORY_KEYS
from jargo.repair.cache import Marker, Slot, with_marks
from jargo.repair.ending import end_history
from jargo.repair.fold import Fold, Policy
from jargo.repair.report import Report
from jargo.repair.settings import JSON_INSTRUCTION, fit_output_schema, needs_json_instruction
from jargo.repair.tools import fit_tools
from jargo.request import Request
from jargo.tools import ToolChoice, ToolsSchema

if TYPE_CHECKING:
    from jargo.adapters.base import Adapter

Inputs = tuple[Settings, ToolsSchema, ToolChoice | None]


class Conversion:
    """A first request and every later one take the same path. A later one finds most of it walked already."""

    def __init__(self, adapter: "Adapter[Any]", model: str, inputs: Inputs, earlier: "Conversion | None") -> None:
        self.adapter, self.model, self.inputs = adapter, model, inputs
        settings, tools, choice = inputs
        profile: Profile = adapter.profile
        drop = settings.on_unsupported == "drop"
        report = Report(adapter.target, drop_unsupported=drop)
        self.toolbox = toolbox = fit_tools(tools, choice, adapter.builtins, adapter, report)
        self.output_mapping = None
        guidance = adapter.guidance
        if settings.output_schema and needs_json_instruction(settings.output_schema, profile, report):
            settings, guidance = replace(settings, output_schema=None), (*guidance, JSON_INSTRUCTION)
        elif settings.output_schema:
            schema, self.output_mapping = fit_output_schema(settings.output_schema, profile, report)
            settings = replace(settings, output_schema=schema)
        self.settings = settings = adapter.fit_settings(settings, toolbox, report)
        self.changes = report.changes
        extra = settings.own_extra()
        if adapter.history_key in extra:
            report.refuse(f"extra cannot set {adapter.history_key!r}, which would replace the history")
        policy = Policy(
            settings.system_instruction,
            guidance,
            bool(settings.convert_developer_to_user),
            drop,
            toolbox.mappings,
            adapter.takes_running_results(toolbox),
            any(extra[key] for key in HELD_HISTORY_KEYS.intersection(extra)),
            toolbox.specs if profile.binds_reasoning else None,
            report.features,
        )
        resumes = earlier is not None and earlier.fold.policy == policy
        self.fold: Fold = earlier.fold if earlier and resumes else Fold(adapter, adapter.target, policy)
        self.encoded: EncodedHistory = earlier.encoded if earlier and resumes else EncodedHistory()
        self._marker: tuple[tuple[Message, ...], Marker, Report] | None = None
        self._envelope: tuple[tuple[Any, ...], Envelope] | None = None

    def request(self, messages: list[AnyMessage]) -> Request:
        fold = self.fold
        fold.feed(messages)
        settled = fold.turns.out
        count = max(len(settled) - 1, 0)
        report = Report(self.adapter.target, drop_unsupported=fold.policy.drop_unsupported)
        prompt, tail, own_marks, filled = end_history(fold, self.settings, report)

        marker, marker_report = self._marker_for(prompt)
        head_slots: list[Slot] = []
        marked: dict[int, Message] = {}
        if own_marks or marker.slots or marker.auto:

            def at(position: int) -> Message:
                return settled[position] if position < count else tail[position - count]

            for slot in marker.choose(own_marks, at, count + len(tail), report):
                if slot.section == "turns":
                    marked[slot.position] = with_marks(marked.get(slot.position) or at(slot.position), [slot])
                else:
                    head_slots.append(slot)
        features = fold.report.features | report.features
        envelope = self._envelope_for(marker, marker_report, head_slots, features, bool(tail))
        changes = fold.report.changes
        return Request(
            Draft(
                envelope,
                fold.write,
                settled,
                count,
                tail,
                marked,
                self.encoded,
                filled,
                changes,
                len(changes),
                report.changes,
            )
        )

    def transcript(self, messages: list[AnyMessage]) -> list[Json]:
        """The native history with the prompt before it, as messages even where the format has a field for it."""
        self.fold.feed(messages)
        closed = self.fold.closed(Report(self.adapter.target, drop_unsupported=True))
        history = self.fold.write([*self.fold.turns.out[:-1], *closed.turns.out])
        return [*({"role": message.role, "content": message.text} for message in closed.prompt or ()), *history]

    def _marker_for(self, prompt: tuple[Message, ...]) -> tuple[Marker, Report]:
        if self._marker is None or self._marker[0] != prompt:
            report = Report(self.adapter.target)
            self._marker = prompt, Marker(self.toolbox.specs, prompt, self.settings, self.adapter, report), report
        return self._marker[1:]

    def _envelope_for(
        self, marker: Marker, so_far: Report, slots: list[Slot], features: frozenset[str], has_history: bool
    ) -> Envelope:
        names = self.fold.calls.wire_names
        key = (marker, slots, features, len(names), has_history)
        if self._envelope is None or self._envelope[0] != key:
            adapter, toolbox = self.adapter, self.toolbox
            tools, prompt = marker.head(slots)
            called = tuple(dict.fromkeys(names.values())) if adapter.profile.declares_called_tools else ()
            setup = Setup(self.model, self.settings, prompt, tools, toolbox.choice, features, called, has_history)
            report = Report(adapter.target, drop_unsupported=self.fold.policy.drop_unsupported)
            report.changes = self.changes + so_far.changes
            own_names = {wire: own for own, wire in names.items() if wire != own} | toolbox.own_names
            body = adapter.envelope(setup, report)
            envelope = Envelope.of(
                adapter, setup, body, report.changes, self.fold.policy, own_names, self.output_mapping
            )
            self._envelope = key, envelope
        return self._envelope[1]
