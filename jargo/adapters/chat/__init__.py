"""Chat Completions: OpenAI's own, and every server that copies it."""
