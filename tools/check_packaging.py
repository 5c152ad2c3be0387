"""Install jargo as a user would, outside the checkout, and run its command, a first conversion and the examples.

    python tools/check_packaging.py [PYTHON ...]

Each interpreter gets a wheel of the working tree, and the last commit from its git URL. One goes beside the oldest
dependencies that pyproject.toml allows and no SDK, and the other beside every SDK. `--all` tries each with both.
"""

import argparse
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
UV = (sys.executable, "-m", "uv", "--quiet")
EXTRAS = "anthropic,bedrock,gemini,mistral,openai,perplexity"
FIRST_CONVERSION = """
import sys
import jargo

assert jargo.__file__.startswith(sys.prefix), jargo.__file__
context = jargo.LLMContext([{"role": "user", "content": "Ahoy"}], [{"name": "tide", "parameters": {"type": "object"}}])
for target in jargo.targets():
    request = jargo.adapter(target, jargo.adapter(target).service.default_model).convert(context)
    assert b"Ahoy" in request.to_bytes() and request.kwargs, target
heavy = {"pydantic", "httpx", "httpx2", "anthropic", "botocore", "google.genai", "mistralai", "openai", "perplexity"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()

from importlib.resources import files
import pydantic
from jargo import *
from jargo.testing import hard_cases

assert pydantic.TypeAdapter(LLMContext).validate_json(context.to_json()) == context
assert hard_cases() and files("jargo").joinpath("py.typed").is_file()
"""


def run(*command: str | Path, cwd: Path) -> str:
    """What the command prints. If it fails, so does this program."""
    ran = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(f"{' '.join(map(str, command))}\n{ran.stdout}{ran.stderr}")
    return ran.stdout


def build_wheel(folder: Path) -> str:
    """By way of the source distribution, so that it is checked too."""
    run(*UV, "build", "--python", sys.executable, "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl")).as_uri()


def install(python: str, url: str, folder: Path, *, with_sdks: bool) -> Path:
    """A new environment's folder of programs."""
    run(*UV, "venv", "--clear", "--python", python, "env", cwd=folder)
    pip = (*UV, "pip", "install", "--python", folder / "env")
    if with_sdks:
        run(*pip, f"jargo[{EXTRAS}] @ {url}", cwd=folder)
    else:
        run(*pip, "--resolution", "lowest-direct", "--requirements", ROOT / "pyproject.toml", cwd=folder)
        run(*pip, f"jargo @ {url}", cwd=folder)
    return folder / "env/bin"


def try_out(programs: Path, folder: Path, *, with_sdks: bool) -> None:
    run(programs / "python", "-c", FIRST_CONVERSION, cwd=folder)
    body = run(programs / "jargo", "convert", "examples/trip.json", "--to", "anthropic", cwd=folder)
    (folder / "request.json").write_text(body)
    run(programs / "jargo", "check", "request.json", "--as", "anthropic", cwd=folder)
    for example in sorted(folder.glob("examples/*.py")):
        if with_sdks or not example.stem.endswith("_sdk"):
            run(programs / "python", example, cwd=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON")
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "examples", folder / "examples")
        sources = {"wheel": build_wheel(folder), "git": f"git+{ROOT.as_uri()}"}
        installs = product(sources, (False, True)) if arguments.all else [("wheel", False), ("git", True)]
        for python, (source, with_sdks) in product(arguments.pythons, installs):
            try_out(install(python, sources[source], folder, with_sdks=with_sdks), folder, with_sdks=with_sdks)
            print(f"ok: {python}, from {source}, {'every SDK' if with_sdks else 'no SDK, oldest dependencies'}")


if __name__ == "__main__":
    main()
