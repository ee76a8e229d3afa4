"""Check that arrowtok installs beside the newest release of each library that its users train with.

    python scripts/check_neighbours.py [--python-version 3.12] [vllm unsloth trl axolotl]

It needs uv, which resolves from metadata and installs nothing. Each library is taken on its own,
and is pinned, so that the resolver cannot make room for arrowtok by choosing an older release.
"""

import argparse
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NEIGHBOURS = ["vllm", "unsloth", "trl", "axolotl"]
OURS = f"arrowtok[transformers,verify] @ {ROOT.as_uri()}"
SHOWN = ["datasets", "huggingface-hub", "numba", "numpy", "pyarrow", "tokenizers", "transformers"]


def resolve(requirements: list[str], *options: str) -> dict[str, str]:
    """The version that uv chooses for each package. If there is none, uv prints why."""
    command = ["uv", "pip", "compile", "-", "--quiet", "--no-annotate", "--no-header", *options]
    pins = subprocess.check_output(command, input="\n".join(requirements), text=True)
    return dict(line.split("==") for line in pins.splitlines() if "==" in line)


def fits_beside(name: str, python: str) -> bool:
    target = f"--python-version={python}"
    [version] = resolve([name], target, "--no-deps").values()
    newest = f"{name}=={version}"
    alone = resolve([newest], target)
    try:
        together = resolve([newest, OURS], target)
    except subprocess.CalledProcessError:
        print(f"{newest}: CONFLICT")
        return False
    print(f"{newest}: fits, with", ", ".join(f"{each} {together[each]}" for each in SHOWN))
    for each, before in alone.items():
        if together.get(each, before) != before:
            print(f"    arrowtok moves {each} from {before} to {together[each]}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=NEIGHBOURS)
    parser.add_argument("--python-version", default="3.12")
    arguments = parser.parse_args()
    results = [fits_beside(name, arguments.python_version) for name in arguments.names]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
