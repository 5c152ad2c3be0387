"""OpenAI's Responses API, over HTTP or its WebSocket."""
