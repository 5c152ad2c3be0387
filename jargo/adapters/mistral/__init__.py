"""Mistral's dialect of Chat Completions."""
