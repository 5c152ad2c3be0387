"""The process that holds one library. It reads a job from each line of its input, and answers with a line of JSON."""

import asyncio
import json
import sys
from importlib import import_module
from pkgutil import resolve_name

from tools.bench.isolation import isolate


async def serve(library: str) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # LiteLLM prints.
    driver = import_module(f"tools.bench.libraries.{library}")
    for line in sys.stdin:
        job, arguments = json.loads(line)
        print(json.dumps(await resolve_name(job)(driver, *arguments)), file=answers, flush=True)


if __name__ == "__main__":
    isolate()
    asyncio.run(serve(sys.argv[1]))
