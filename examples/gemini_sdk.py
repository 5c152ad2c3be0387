"""A tool loop through google-genai: `**request.kwargs` goes out, and `read_reply` takes what comes back."""

import json
from pathlib import Path

import httpx
from google import genai

import jargo


def high_tide(port: str) -> str:
    """The time of the next high tide."""
    return "14:05"


def main(client: genai.Client) -> None:
    adapter = jargo.adapter("gemini", model="gemini-3.5-flash")
    context = jargo.LLMContext([{"role": "user", "content": "When is high tide in Brest?"}], tools=[high_tide])
    while True:
        request = adapter.convert(context, reasoning="low")
        reply = request.read_reply(client.models.generate_content(**request.kwargs))
        context.add_message(reply.message)
        if not reply.tool_calls:
            break
        for call in reply.tool_calls:
            print(call.name, call.arguments)
            context.add_message({"role": "tool", "tool_call_id": call.id, "content": high_tide(**call.arguments)})
    print(reply.text)


if __name__ == "__main__":
    # This client plays replies that we wrote. With a key, call main(genai.Client()).
    replies = json.loads((Path(__file__).parent / "replies/gemini.json").read_text())
    offline = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json=replies.pop(0))))
    main(genai.Client(vertexai=False, api_key="dummy", http_options={"httpx_client": offline}))
