"""The rules for Chat's `tools` and `tool_choice`."""

from collections.abc import Collection

from jargo.checking import claude, openai
from jargo.checking.names import check_spelling, distinct
from jargo.checking.node import Node
from jargo.checking.shapes import Shape, check_count, each_object, flag_bad_value, read_tag
from jargo.profiles.chat import ChatProfile

_FUNCTION_TOOL = Shape({"function": dict})
_FUNCTION = Shape({"name": str}, {"description": str, "parameters": dict, "strict": bool})


def check_tools(body: Node, profile: ChatProfile) -> None:
    functions = read_functions(body, profile)
    check_count(body["tools"], profile.max_tools, "out-of-range")
    check_choice(body, openai.CHOICE_MODES, ("function", "custom", "allowed_tools") if profile.tool_subsets else None)
    distinct((function["name"] for function in functions), "tool-duplicate" if profile.unique_tools else None)
    if profile.judge not in ("openai", "upstream"):
        return
    for function in functions:
        schema = function["parameters"]
        if profile.schema_dialect == "openai":
            check_spelling(function["name"], profile.tool_names, "name-format")
            openai.check_schema(schema, function.is_true("strict"))
        elif profile.schema_dialect == "anthropic" and schema.fields and body.findings.model_known:
            claude.check_tool_schema(schema)


def read_functions(body: Node, profile: ChatProfile, default_type: str | None = None) -> list[Node]:
    """The `function` of each tool that has one."""
    functions = []
    for tool in each_object(body["tools"]):
        kind = tool.fields.get("type", default_type)
        if kind == "function":
            _FUNCTION_TOOL.check(tool)
            _FUNCTION.check(tool["function"])
            functions.append(tool["function"])
        elif profile.tool_types is not None or type(kind) is not str:
            read_tag(tool, "type", ("function", *(profile.tool_types or ())))
    return functions


def check_choice(body: Node, modes: Collection[str], types: Collection[str] | None) -> None:
    """`types` are those that a choice may have when it is an object. None if they are not known."""
    choice = body["tool_choice"]
    if type(choice.value) is str and choice.value not in modes:
        flag_bad_value(choice, modes)
    if choice.fields and types and "type" in choice.fields and not read_tag(choice, "type", types):
        return
    if choice.text("type") == "function":
        _FUNCTION_TOOL.check(choice)
    declared = distinct(_name_of(tool) for tool in body.objects("tools"))
    for chosen in (choice, *choice["allowed_tools"].objects("tools")):
        openai.check_chosen(_name_of(chosen), declared)


def is_forced(choice: Node) -> bool:
    return choice.value == "required" or choice.has("function")


def _name_of(tool: Node) -> Node:
    return (tool["function"] or tool["custom"])["name"]
