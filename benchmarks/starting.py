"""Starting up: from a tokenizer's file to its first ids, and the command's time outside its job.

python -m benchmarks.starting english.parquet

Every pass is a new process, and the first ids are timed from after its imports. "Unprepared" has
the compiled kernels but no tables on disk, as the first time that a machine meets a tokenizer.
The rank file is made from the tokenizer's vocabulary.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from base64 import b64encode
from pathlib import Path
from tempfile import TemporaryDirectory

from arrowtok.core.byte_alphabet import BYTE_OF
from arrowtok.kernels.runtime.disk_cache import cache_folder
from benchmarks.inputs import tokenizer_path

TEXT = "It's 1,234 naïve words\n\n  from the file to the first ids."
FIRST_IDS = """
import json, sys, time
{imports}
path, pattern, text = sys.argv[1:]
started = time.perf_counter()
ids = {ids}
print(json.dumps([time.perf_counter() - started, ids]))
"""
OURS = "from arrowtok import Tokenizer"
# By kind of file: the peer, its imports and its ids, and then our ids.
LOADS = {
    "tokenizer.json": (
        "tokenizers",
        "from tokenizers import Tokenizer",
        "Tokenizer.from_file(path).encode(text).ids",
        "Tokenizer.from_file(path).encode(text)",
    ),
    "rank file": (
        "tiktoken",
        "from tiktoken import Encoding; from tiktoken.load import load_tiktoken_bpe as load",
        "Encoding('', pat_str=pattern, mergeable_ranks=load(path), special_tokens={}).encode(text)",
        "Tokenizer.from_tiktoken(path, pattern=pattern).encode(text)",
    ),
}
# The job's time is the one that the command prints. That is rounded, so it is taken at its source.
COMMAND = """
import sys
from arrowtok.cli import main, terminal
terminal.duration = lambda seconds: print(seconds, file=sys.stderr) or ""
main()
"""


class Processes:
    """Runs programs with a cache of their own, which shares only the kernels with the real one."""

    def __init__(self, folder):
        self._cache = folder / "cache"
        self._cache.mkdir()
        for kernels in cache_folder().glob("numba-*"):
            (self._cache / kernels.name).symlink_to(kernels.resolve())

    def run(self, program, *arguments, prepared=True):
        if not prepared:
            shutil.rmtree(self._cache / "tables", ignore_errors=True)
        caches = {"ARROWTOK_CACHE_DIR": str(self._cache), "TIKTOKEN_CACHE_DIR": ""}
        command = [sys.executable, "-c", program, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | caches, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        return done


def write_rank_file(description, path):
    with path.open("w") as file:
        for token, rank in description["model"]["vocab"].items():
            print(b64encode(bytes(map(BYTE_OF.get, token))).decode(), rank, file=file)


def first_ids(processes, kind, path, pattern, repeats):
    peer, imports, theirs, ours = LOADS[kind]
    our_program = FIRST_IDS.format(imports=OURS, ids=ours)
    contenders = {
        peer: (FIRST_IDS.format(imports=imports, ids=theirs), True),
        "arrowtok, unprepared": (our_program, False),
        "arrowtok": (our_program, True),
    }
    seconds, ids = {name: [] for name in contenders}, {}
    processes.run(our_program, path, pattern, TEXT, prepared=False)  # Compiles what is missing.
    for _ in range(repeats):
        for name, (program, prepared) in contenders.items():
            done = processes.run(program, path, pattern, TEXT, prepared=prepared)
            took, ids[name] = json.loads(done.stdout)
            seconds[name].append(took)
            if ids[name] != ids[peer]:
                raise SystemExit(f"{name} gives {ids[name]}, and {peer} {ids[peer]}.")
    for name, times in seconds.items():
        median = statistics.median(times)
        ratio = statistics.median(seconds[peer]) / median
        print(f"| {kind} | {name} | {median:.3f} | {ratio:.2f} |")


def command(processes, file, tokenizer, output, repeats):
    arguments = "tokenize", file, "--tokenizer", tokenizer, "--output", output
    passes = {False: [], True: []}
    for prepared in [False] + [False, True] * repeats:
        shutil.rmtree(output, ignore_errors=True)
        started = time.perf_counter()
        done = processes.run(COMMAND, *arguments, prepared=prepared)
        whole, job = time.perf_counter() - started, float(done.stderr.split()[-1])
        passes[prepared].append((whole, job, whole - job))
    del passes[False][0]  # It compiles what is missing.
    for prepared, times in passes.items():
        medians = " | ".join(f"{statistics.median(each):.2f}" for each in zip(*times, strict=True))
        print(f"| {'Prepared' if prepared else 'Unprepared'} | {medians} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="What the command tokenizes.")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--loads", nargs="*", choices=LOADS, default=list(LOADS))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    path = Path(tokenizer_path(options.tokenizer))
    with TemporaryDirectory() as scratch:
        processes, ranks = Processes(Path(scratch)), Path(scratch, "ranks.tiktoken")
        files, pattern = {"tokenizer.json": path, "rank file": ranks}, ""
        if "rank file" in options.loads:
            description = json.loads(path.read_bytes())
            pattern = description["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
            write_rank_file(description, ranks)
        if options.loads:
            print("| File | Library | Seconds to the first ids | Ratio |\n|---|---|---|---|")
        for kind in options.loads:
            first_ids(processes, kind, files[kind], pattern, options.repeats)
        if options.file:
            print("\n| `arrowtok tokenize` | Seconds | In the job | Outside |\n|---|---|---|---|")
            command(processes, options.file, path, Path(scratch, "out"), options.repeats)


if __name__ == "__main__":
    main()
