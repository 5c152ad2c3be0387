"""OpenAI's own rules, which hold in Chat Completions, in Responses and in their dialects."""
