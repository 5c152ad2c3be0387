"""Perplexity's Agent API, a dialect of Responses."""
