"""Send Claude a voice agent's history from pipecat, in which the user spoke while a tool was running."""

import jargo

# `get_messages()` of pipecat's context, without its LLMSpecificMessage objects:
#     [message for message in pipecat_context.get_messages() if isinstance(message, dict)]
call = {"id": "call_1", "type": "function", "function": {"name": "high_tide", "arguments": '{"port": "Brest"}'}}
messages = [
    {"role": "system", "content": "Your words are spoken aloud."},
    {"role": "assistant", "content": "Harbour office, how can I help?"},
    {"role": "user", "content": "When is high tide"},
    {"role": "user", "content": "in Brest?"},
    {"role": "assistant", "tool_calls": [call]},
    {"role": "tool", "tool_call_id": "call_1", "content": '{"type": "async_tool", "status": "running"}'},
    {"role": "user", "content": "Are you still there?"},
    {"role": "assistant", "content": "Yes, one moment."},
    {"role": "developer", "content": '{"type": "async_tool", "status": "finished", "result": "14:05"}'},
]
# `[tool.to_default_dict() for tool in pipecat_context.tools.standard_tools]`
tools = [
    {
        "name": "high_tide",
        "description": "The next high tide.",
        "parameters": {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]},
    }
]

request = jargo.adapter("anthropic", model="claude-sonnet-4-6").convert(jargo.LLMContext(messages, tools))
print(*request.body["messages"], *request.changes, sep="\n")
