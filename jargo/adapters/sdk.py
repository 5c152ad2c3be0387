"""What the official SDKs of OpenAI, Anthropic and Perplexity have in common."""

from collections.abc import Container

from jargo.jsontext import Json


def as_keywords(body: Json, keywords: Container[str]) -> Json:
    """`body`, changed in place. These SDKs raise on a keyword that they do not know, and take it in `extra_body`."""
    if unknown := [key for key in body if key not in keywords]:
        body["extra_body"] = {key: body.pop(key) for key in unknown}
    return body
