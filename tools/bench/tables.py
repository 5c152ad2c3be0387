"""Markdown tables, and the figures in them."""

from collections.abc import Iterable, Sequence

SHORT = "**short**"


def print_table(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints each row as soon as it is measured."""
    print(f"\n## {title}\n\n{note}\n")
    print(_line(header), _line(["---"] * len(header)), sep="\n", flush=True)
    for row in rows:
        print(_line(row), flush=True)


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{figure(value)}x"


def at_least(value: float | None, goal: float, of: str = "") -> str:
    """The goal, marked if `value` misses it."""
    return _marked(f"{goal:g}x {of}".strip(), value is not None and value < goal)


def at_most(value: float, limit: float) -> str:
    return _marked(ratio(value), value > limit)


def _marked(text: str, misses: bool) -> str:
    return f"{text} {SHORT}" if misses else text


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
