"""Compressed JSON Lines to flat files of ids, as whole commands: arrowtok against datatrove.

python -m benchmarks.commands FILE --gigabytes 1 --files 1 8

The input is that of benchmarks.scale, divided among gzip files. Each command is a new process on
two cores, and its time includes Python's start, the imports and loading the tokenizer from disk.
Both write datatrove's format, with an end token after each document, and the ids are compared.
"""

import argparse
import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
import xxhash

from benchmarks.inputs import tokenizer_path
from benchmarks.scale import write_input

CORES = 2
TOKENIZER, END_TOKEN = "openai-community/gpt2", "<|endoftext|>"

# A task for each file, which is the finest that it divides. It neither shuffles nor merges them.
DATATROVE = """
import sys
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import DocumentTokenizer

source, output, tokenizer, end_token, files, cores = sys.argv[1:]
writer = DocumentTokenizer(output, tokenizer, eos_token=end_token, shuffle_documents=False)
LocalPipelineExecutor(
    [JsonlReader(source), writer],
    tasks=int(files),
    workers=min(int(files), int(cores)),
    logging_dir=f"{output}/logs",
    start_method="fork",
).run()
"""


def arrowtok_command(source, output):
    flags = ["--tokenizer", TOKENIZER, "--append-eos", "--format", "datatrove", "--output", output]
    return ["-m", "arrowtok", "tokenize", source, *flags]


def datatrove_command(source, output):
    files = len(list(source.iterdir()))
    return ["-c", DATATROVE, source, output, tokenizer_path(TOKENIZER), END_TOKEN, files, CORES]


def write_files(table_file, folder, count):
    """The rows of a Parquet file, in order, as so many files of JSON Lines."""
    folder.mkdir()
    table = pq.ParquetFile(table_file)
    rows = (text for batch in table.iter_batches(1024) for text in batch["text"].to_pylist())
    share = -(-table.metadata.num_rows // count)
    for number in range(count):
        with gzip.open(folder / f"{number:05d}.jsonl.gz", "wb", compresslevel=6) as stream:
            for id, text in zip(range(number * share, (number + 1) * share), rows, strict=False):
                line = json.dumps({"id": str(id), "text": text}, ensure_ascii=False)
                stream.write(f"{line}\n".encode())


def measure(command, source, output, *, offline=True):
    """The seconds that a command takes, and a checksum of the ids that it writes."""
    arguments = [sys.executable, *map(str, command(source, output))]
    environment = os.environ | {"HF_HUB_OFFLINE": str(int(offline))}
    started = time.perf_counter()
    ended = subprocess.run(arguments, capture_output=True, text=True, env=environment, check=False)
    seconds = time.perf_counter() - started
    if ended.returncode:
        raise SystemExit(f"The command failed.\n{ended.stderr}")
    digest = xxhash.xxh3_64()
    for path in sorted(output.glob("*.ds")):
        digest.update(path.read_bytes())
    shutil.rmtree(output)
    return seconds, digest.hexdigest()


def compare(source, size, output, repeats, *, alone):
    measure(arrowtok_command, source, output, offline=False)  # It may download and compile.
    passes = [measure(arrowtok_command, source, output) for _ in range(repeats)]
    ours, checksum = statistics.median(seconds for seconds, _ in passes), passes[0][1]
    outcomes = {"arrowtok": (ours, checksum)}
    if not alone:
        outcomes["datatrove"] = measure(datatrove_command, source, output)
    for name, (seconds, ids) in outcomes.items():
        print(
            f"  {name:<10} {seconds:7.2f} s {size / seconds / 1e6:6.1f} MB/s"
            f" {seconds / ours:6.1f}x our time{'' if ids == checksum else '  the ids differ'}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("file", help="a Parquet file with a text column")
    parser.add_argument("--gigabytes", type=float, default=1)
    parser.add_argument("--files", type=int, nargs="+", default=[8], help="how many gzip files")
    parser.add_argument("--repeats", type=int, default=3, help="datatrove is timed only once")
    parser.add_argument("--alone", action="store_true", help="leave datatrove out")
    parser.add_argument("--scratch", help="a folder with room for the input and the output")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with TemporaryDirectory(dir=arguments.scratch) as scratch:
        table, output = Path(scratch, "input.parquet"), Path(scratch, "output")
        size = write_input(arguments.file, table, arguments.gigabytes * 1e9)
        for count in arguments.files:
            write_files(table, source := Path(scratch, f"{count}-files"), count)
            print(f"{size / 1e6:.0f} MB of text in {count} gzip file(s), {CORES} cores", flush=True)
            compare(source, size, output, arguments.repeats, alone=arguments.alone)


if __name__ == "__main__":
    main()
