"""The `jargo` command. Results go to standard output, and remarks to standard error."""

import os
import sys
from collections.abc import Sequence

from jargo.cli.arguments import parser
from jargo.cli.console import Exit, exit_for, remark
from jargo.errors import JargoError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except JargoError as error:
        remark(f"error: {error}")
        return exit_for(error)
    except BrokenPipeError:  # The reader has seen enough. Python would try to flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.OK
    except OSError as error:
        remark(f"error: {error.filename or 'input or output'}: {error.strerror}")
        return Exit.BAD_INPUT
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return status
