"""Peak memory and speed of `arrowtok tokenize` as the input grows, and as workers are added.

python -m benchmarks.scale FILE --gigabytes 1 10 --scratch DIR

The input is copies of FILE. In each, the letters are swapped in another way for one row in
fifty, so that new words keep coming and the cache fills, as it does on a large corpus.
"""

import argparse
import os
import random
import shutil
import string
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import peak_bytes
from benchmarks.inputs import text_column


def write_input(file, path, size):
    texts = text_column(file).to_pylist()
    schema, written, copy = pa.schema({"text": pa.string()}), 0, 0
    with pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
        while written < size:
            letters = random.Random(copy).sample(string.ascii_lowercase, 26)
            swap, rows = str.maketrans(string.ascii_lowercase, "".join(letters)), list(texts)
            rows[copy % 50 :: 50] = [text.translate(swap) for text in rows[copy % 50 :: 50]]
            table = pa.table({"text": rows}, schema)
            writer.write_table(table)
            written, copy = written + table.nbytes, copy + 1
    return written


def measure(path, output, tokenizer, workers):
    """Seconds, and the largest resident size of any process, with a core for each worker."""
    command = [sys.executable, "-m", "arrowtok", "tokenize", path, "--tokenizer", tokenizer]
    command += ["--output", output, "--num-proc", str(workers)]
    cores = sorted(os.sched_getaffinity(0))[:workers]
    started, peak = time.perf_counter(), 0
    job = psutil.Popen(
        command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    )
    while job.poll() is None:
        peak = max(peak, *(peak_bytes(each.pid) for each in [job, *job.children()]))
        time.sleep(0.1)
    if job.returncode:
        raise SystemExit("The job failed.")
    seconds = time.perf_counter() - started
    shutil.rmtree(output)
    return seconds, peak


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("file")
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--tokenizer", default="openai-community/gpt2")
    parser.add_argument("--scratch", help="a folder with room for the input and the output")
    arguments = parser.parse_args()
    with TemporaryDirectory(dir=arguments.scratch) as folder:
        path, output = f"{folder}/input.parquet", f"{folder}/output"
        for gigabytes in arguments.gigabytes:
            size = write_input(arguments.file, path, gigabytes * 1e9)
            for workers in (1, 2):
                seconds, peak = measure(path, output, arguments.tokenizer, workers)
                print(
                    f"{size / 1e9:5.1f} GB, {workers} worker(s): {seconds:6.1f} s, "
                    f"{size / seconds / 1e6:4.0f} MB/s, {peak / 1e6:4.0f} MB peak",
                    flush=True,
                )


if __name__ == "__main__":
    main()
