"""A tool loop through OpenAI's SDK: `**request.kwargs` goes out, and `read_reply` takes what comes back."""

import json
from pathlib import Path

import httpx2
import openai

import jargo


def high_tide(port: str) -> str:
    """The time of the next high tide."""
    return "14:05"


def main(client: openai.OpenAI) -> None:
    adapter = jargo.adapter("openai", model="gpt-4.1")
    context = jargo.LLMContext([{"role": "user", "content": "When is high tide in Brest?"}], tools=[high_tide])
    while True:
        request = adapter.convert(context, max_tokens=1024)
        reply = request.read_reply(client.chat.completions.create(**request.kwargs))
        context.add_message(reply.message)
        if not reply.tool_calls:
            break
        for call in reply.tool_calls:
            print(call.name, call.arguments)
            context.add_message({"role": "tool", "tool_call_id": call.id, "content": high_tide(**call.arguments)})
    print(reply.text)


if __name__ == "__main__":
    # This client plays replies that we wrote. With a key, call main(openai.OpenAI()).
    replies = json.loads((Path(__file__).parent / "replies/openai.json").read_text())
    offline = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=replies.pop(0))))
    main(openai.OpenAI(api_key="dummy", http_client=offline))
