"""OpenAI's Realtime API, whose items are a dialect of those of Responses."""
