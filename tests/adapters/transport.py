"""A mock transport for the official SDKs."""

import json

import httpx2


class Server:
    """Gives one answer, a reply or a list of events, and keeps what it was sent. `http` is the SDK's own library."""

    def __init__(self, answer, http=httpx2):
        self.answer, self.http = answer, http
        self.client = http.Client(transport=http.MockTransport(self._respond), trust_env=False)

    def _respond(self, request):
        self.path, self.body = request.url.path, json.loads(request.content)
        if isinstance(self.answer, dict):
            return self.http.Response(200, json=self.answer)
        return self.http.Response(200, text=_as_stream(self.answer), headers={"content-type": "text/event-stream"})


def _as_stream(events):
    """Typed events are named. Chat's chunks are not, and end in a word of their own."""
    if "type" in events[0]:
        return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
