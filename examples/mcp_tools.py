"""Offer an MCP server's tools to a model that refuses their names, and get each call back under its own name."""

import jargo

# `(await session.list_tools()).tools`. The MCP SDK's objects work as well as these dicts.
listed = [
    {
        "name": "tides.next",
        "description": "The next high tide.",
        "inputSchema": {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]},
    }
]

claude = jargo.adapter("anthropic", model="claude-sonnet-4-6")
context = jargo.LLMContext(
    [{"role": "user", "content": "When is high tide in Brest?"}], tools=[jargo.Tool.from_mcp(tool) for tool in listed]
)
request = claude.convert(context)
print(*request.changes, sep="\n")

# A reply that we wrote. The model calls the tool by the name that it was shown.
use = {"type": "tool_use", "id": "toolu_01", "name": request.body["tools"][0]["name"], "input": {"port": "Brest"}}
reply = request.read_reply({"role": "assistant", "content": [use], "stop_reason": "tool_use"})
context.add_message(reply.message)

for call in reply.tool_calls:
    print("call", call.name, call.arguments)
    # `(await session.call_tool(call.name, call.arguments)).content`. Images in it are sent as images.
    content = [{"type": "text", "text": "14:05"}]
    context.add_message({"role": "tool", "tool_call_id": call.id, "content": content})

print(claude.convert(context).body["messages"][-1])
