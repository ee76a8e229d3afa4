"""Peak memory and speed of `arrowtok tokenize` as the input grows, and as workers are added.

python -m benchmarks.scale FILE --gigabytes 1 10 --scratch DIR
python -m benchmarks.scale --hard-cases

The input is copies of FILE. In each, the letters are swapped in another way for one row in
fifty, so that new words keep coming and the cache fills, as it does on a large corpus.
Each row ends in its copy's number, so that `--deduplicate`, in a last run, saves no work.
The hard cases are inputs whose shape, not their size, could take memory.
"""

import argparse
import os
import random
import shutil
import string
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.hard_cases import CASES
from benchmarks.harness import peak_bytes
from benchmarks.inputs import text_column

# The command, which ends by writing its own peak: a short run may be over between two looks at it.
COMMAND = """
import atexit, os
from arrowtok.cli import main
from benchmarks.harness import peak_bytes
atexit.register(lambda: print(peak_bytes(os.getpid())))
main()
"""


def write_input(file, path, size):
    texts = text_column(file).to_pylist()
    schema, written, copy = pa.schema({"text": pa.string()}), 0, 0
    with pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
        while written < size:
            letters = random.Random(copy).sample(string.ascii_lowercase, 26)
            swap = str.maketrans(string.ascii_lowercase, "".join(letters))
            rows = [f"{text} {copy}" for text in texts]
            rows[copy % 50 :: 50] = [text.translate(swap) for text in rows[copy % 50 :: 50]]
            table = pa.table({"text": rows}, schema)
            writer.write_table(table)
            written, copy = written + table.nbytes, copy + 1
    return written


def measure(path, output, tokenizer, workers, *flags):
    """Seconds, the largest resident size of any process, and the error if the job failed.

    There is a core for each worker.
    """
    command = [sys.executable, "-c", COMMAND, "tokenize", path, "--tokenizer", tokenizer]
    command += ["--output", output, "--num-proc", str(workers), *flags]
    cores = sorted(os.sched_getaffinity(0))[:workers]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    started, peak, ended = time.perf_counter(), 0, None
    job = psutil.Popen(command, preexec_fn=lambda: os.sched_setaffinity(0, cores), **pipes)
    while ended is None:
        peak = max(peak, *(peak_bytes(each.pid) for each in [job, *job.children()]))
        with suppress(subprocess.TimeoutExpired):
            ended = job.communicate(timeout=0.1)
    seconds, (printed, complaints) = time.perf_counter() - started, ended
    if job.returncode < 0:
        raise SystemExit(f"The job was killed by signal {-job.returncode}.")
    shutil.rmtree(output, ignore_errors=True)
    return seconds, max(peak, int(printed.split()[-1])), complaints if job.returncode else None


def grow(file, sizes, tokenizer, folder, runs):
    path = f"{folder}/input.parquet"
    for gigabytes in sizes:
        size = write_input(file, path, gigabytes * 1e9)
        for workers, *flags in runs:
            seconds, peak, error = measure(path, f"{folder}/output", tokenizer, workers, *flags)
            if error is not None:
                raise SystemExit(f"The job failed.\n{error}")
            print(
                f"{size / 1e9:5.1f} GB, {workers} worker(s): {seconds:6.1f} s, "
                f"{size / seconds / 1e6:4.0f} MB/s, {peak / 1e6:4.0f} MB peak",
                *flags,
                flush=True,
            )


def try_hard_cases(names, tokenizers, folder):
    for name in names:
        path = CASES[name](Path(folder))
        for tokenizer in tokenizers:
            _, peak, error = measure(path, f"{folder}/output", tokenizer, 1)
            if error is not None and "max_bytes_per_word" not in error:
                raise SystemExit(f"The job failed.\n{error}")
            refused = "" if error is None else ", refused by max_bytes_per_word"
            print(f"{name}, {tokenizer}: {peak / 1e6:4.0f} MB peak{refused}", flush=True)
        path.unlink()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    inputs = parser.add_mutually_exclusive_group(required=True)
    inputs.add_argument("file", nargs="?")
    inputs.add_argument("--hard-cases", nargs="*", choices=CASES, help="by default all")
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--tokenizer", action="append", help="by default GPT-2; repeatable")
    parser.add_argument("--scratch", help="a folder with room for the input and the output")
    arguments = parser.parse_args()
    tokenizers = arguments.tokenizer or ["openai-community/gpt2"]
    with TemporaryDirectory(dir=arguments.scratch) as folder:
        if arguments.file is None:
            try_hard_cases(arguments.hard_cases or CASES, tokenizers, folder)
        else:
            runs = [[workers] for workers in arguments.workers]
            runs += [[arguments.workers[-1], "--deduplicate", "text"]]
            for tokenizer in tokenizers:
                grow(arguments.file, arguments.gigabytes, tokenizer, folder, runs)


if __name__ == "__main__":
    main()
