"""The rules that Claude's `cache_control` and Bedrock's `cachePoint` share."""

from jargo.checking.node import Node

MOST_MARKERS = 4


def check_markers(markers: list[Node]) -> None:
    """`markers` are in the order that the provider caches: tools, system, messages."""
    if len(markers) > MOST_MARKERS:
        detail = f"The request has {len(markers):,} cache markers, and the limit is {MOST_MARKERS}."
        markers[MOST_MARKERS].flag("cache-limit", detail)
    short: Node | None = None
    for marker in markers:
        if marker.text("ttl") != "1h":
            short = short or marker
        elif short:
            marker.flag("cache-ttl", f"This 1h marker comes after the 5m one at {short.path}.")
