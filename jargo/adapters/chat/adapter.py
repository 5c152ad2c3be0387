"""The adapter for Chat Completions. Its profile says which server it speaks to."""

from typing import ClassVar

from msgspec.structs import replace

from jargo.adapters.assembly import Assembler
from jargo.adapters.base import Adapter
from jargo.adapters.chat.envelope import write_envelope
from jargo.adapters.chat.repair import fit_extra, repair_message
from jargo.adapters.chat.write import Writer
from jargo.adapters.setup import Setup
from jargo.context import LLMContext
from jargo.findings import Problem
from jargo.jsontext import Json
from jargo.messages import Media, Message, Part, Text, ToolResult
from jargo.options import Options, Settings
from jargo.profiles.chat import CHAT_KEYS, ChatProfile
from jargo.profiles.openai import OPENAI
from jargo.repair.report import Report
from jargo.repair.tools import Toolbox
from jargo.reply import Answer
from jargo.tools import ToolSpec


class ChatAdapter(Adapter[ChatProfile]):
    service = OPENAI
    writer: ClassVar[type[Writer]] = Writer

    def fit_settings(self, settings: Settings, toolbox: Toolbox, report: Report) -> Settings:
        if settings.output_schema and toolbox.has_functions and not self.profile.schema_with_tools:
            report.refuse("this server takes an output schema or tools, but not both")
        return fit_extra(super().fit_settings(settings, toolbox, report), self.profile, report)

    def repair_message(self, message: Message, report: Report) -> Message:
        return repair_message(message, self.profile, report)

    def takes_mark(self, section: str, item: Part | ToolSpec) -> bool:
        if type(item) is ToolSpec:
            return self.profile.marks_tools and not item.hosted
        return isinstance(item, Text | Media) or (type(item) is ToolResult and bool(item.content))

    def write_messages(self, messages: list[Message]) -> list[Json]:
        return self.writer(self.profile).messages(messages)

    def write_tools(self, tools: tuple[ToolSpec, ...]) -> list[Json]:
        return list(map(self.writer(self.profile).tool, tools))

    def write_envelope(self, setup: Setup, report: Report) -> Json:
        return write_envelope(setup, self.writer(self.profile), report)

    def write_path(self, setup: Setup) -> str:
        return "/chat/completions"

    def write_kwargs(self, body: Json, setup: Setup) -> Json:
        """OpenAI's SDK raises on a keyword that it does not know."""
        if not CHAT_KEYS.issuperset(body):
            body["extra_body"] = {key: body.pop(key) for key in list(body) if key not in CHAT_KEYS}
        return body

    def read_native_message(self, native: Json) -> Message:
        from jargo.adapters.chat.read import check_exact_shape, read_chat_message

        check_exact_shape(native)
        return read_chat_message(native, self.id, self.profile)

    def read_hosted_tool(self, native: Json) -> ToolSpec:
        from jargo.adapters.chat.read import name_hosted_tool

        return replace(super().read_hosted_tool(native), name=name_hosted_tool(native, self.profile))

    def read_body(self, body: Json) -> tuple[LLMContext, Options]:
        from jargo.adapters.chat.read import read_body

        return read_body(body, self.id, self.profile)

    def read_answer(self, reply: Json) -> Answer:
        from jargo.adapters.chat.reply import read_answer

        return read_answer(reply, self.id, self.profile)

    def assembler(self) -> Assembler:
        from jargo.adapters.chat.stream import ChatAssembler

        return ChatAssembler()

    def find_problems(self, body: Json) -> list[Problem]:
        from jargo.adapters.chat.check import find_problems

        return find_problems(body, self.profile)
