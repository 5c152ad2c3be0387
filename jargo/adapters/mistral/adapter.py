"""The adapter for Mistral: Chat Completions, with the differences below and those in its profile."""

from msgspec.structs import replace

from jargo.adapters.chat.adapter import ChatAdapter
from jargo.adapters.mistral.write import MistralWriter
from jargo.adapters.setup import Setup
from jargo.findings import Problem
from jargo.jsontext import Json
from jargo.messages import Message, Native
from jargo.options import Settings
from jargo.profiles.mistral import MISTRAL
from jargo.repair.report import Report
from jargo.repair.tools import Toolbox

_PREFIX = Native.of(MISTRAL.id, {"prefix": True})


class MistralAdapter(ChatAdapter):
    service = MISTRAL
    writer = MistralWriter

    def fit_settings(self, settings: Settings, toolbox: Toolbox, report: Report) -> Settings:
        fitted = super().fit_settings(settings, toolbox, report)
        if fitted.temperature == 0 and fitted.top_p not in (None, 1):
            report.change("sampling", "top_p left out: it is refused beside a temperature of 0")
            return replace(fitted, top_p=None)
        return fitted

    def read_native_message(self, native: Json) -> Message:
        message = super().read_native_message(native)
        return replace(message, native=_PREFIX) if native.get("prefix") else message

    def repair_message(self, message: Message, report: Report) -> Message:
        """`prefix` is refused anywhere but at the end, where `as_prefill` sets it again."""
        return super().repair_message(replace(message, native=None) if message.native == _PREFIX else message, report)

    def as_prefill(self, message: Message, report: Report) -> Message:
        return replace(message, native=_PREFIX)

    def write_envelope(self, setup: Setup, report: Report) -> Json:
        if setup.tool_choice and setup.tool_choice.mode == "none":
            report.change("tools-withheld", "tools left out: replies come back garbled when none may be called")
            setup = replace(setup, tools=(), tool_choice=None)
        body = super().write_envelope(setup, report)
        if body.get("tool_choice") == "required":
            body["tool_choice"] = "any"  # Mistral's own word, and the only one that older deployments know.
        return body

    def write_kwargs(self, body: Json, setup: Setup) -> Json:
        """Mistral's SDK has a keyword for every key of its API, and no `extra_body`."""
        return body

    def find_problems(self, body: Json) -> list[Problem]:
        from jargo.adapters.mistral.check import find_problems

        return find_problems(body, self.profile)
