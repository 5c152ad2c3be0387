"""Send Claude a LangChain history in which another model made two calls, and only one of them was answered."""

import jargo

# `langchain_core.messages.convert_to_openai_messages(history)`
messages = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "When is high tide in Brest and Roscoff?"},
    {
        "role": "assistant",
        "content": "",
        "tool_calls": [
            {"type": "function", "id": "tide:0", "function": {"name": "tide", "arguments": '{"port": "Brest"}'}},
            {"type": "function", "id": "tide:1", "function": {"name": "tide", "arguments": '{"port": "Roscoff"}'}},
        ],
    },
    {"role": "tool", "name": "tide", "tool_call_id": "tide:0", "content": "14:05"},
    {"role": "user", "content": "Just Brest will do."},
]
# `langchain_core.utils.function_calling.convert_to_openai_tool(tool)`, for each tool
port = {"properties": {"port": {"type": "string"}}, "required": ["port"], "type": "object"}
tools = [{"type": "function", "function": {"name": "tide", "description": "The next high tide.", "parameters": port}}]

request = jargo.adapter("anthropic", model="claude-sonnet-4-6").convert(jargo.LLMContext(messages, tools))
print(*request.body["messages"], *request.changes, sep="\n")
