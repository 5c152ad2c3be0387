"""Anthropic's Messages format, on its own API, Bedrock and Vertex."""
