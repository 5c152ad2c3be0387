"""`jargo targets`."""

from argparse import Namespace

from jargo.adapters.registry import adapter, targets
from jargo.cli.console import Exit, print_lines


def run(arguments: Namespace) -> Exit:
    names = targets()
    width = max(map(len, names))
    for name in names:
        print_lines(f"{name:<{width}}  {adapter(name).service.default_model or '(no default model)'}")
    return Exit.OK
