"""Shuffled batches of 2,048-token windows from a flat file, and resuming at step 1,000,000.

python -m benchmarks.loading FILE --copies 8

The ids are those of copies of FILE's texts, and are read from the page cache. Every contender
gives int64 batches, in one process. Megatron's GPTDataset needs megatron-core, and litdata itself.
"""

import argparse
import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

import arrowtok
from benchmarks.harness import Contender, race
from benchmarks.inputs import text_column, tokenizer_path

LENGTH, LATE_STEP = 2048, 1_000_000


@dataclass
class Loader(Contender):
    """`fresh` opens the data, which is not timed. The orders differ, so only shapes are checked."""

    folder: Path
    batch_size: int
    steps: int

    def run(self):
        return islice(self.batches(), self.steps)

    def rows(self, result):
        assert result.dtype == np.int64
        return [result.shape]

    def stacked(self, rows):
        rows = iter(rows)
        while True:
            yield np.stack(list(islice(rows, self.batch_size)), dtype=np.int64)


@dataclass
class Ours(Loader):
    name: str = "arrowtok"

    def fresh(self):
        self.windows = arrowtok.load(self.folder).windows(LENGTH)

    def batches(self):
        return (batch["input_ids"] for batch in self.windows.batches(self.batch_size))


@dataclass
class Resumed(Loader):
    """Opening the folder is timed too."""

    start: int = 0

    @property
    def name(self):
        return f"from step {self.start:,}"

    def batches(self):
        windows = arrowtok.load(self.folder).windows(LENGTH)
        batches = windows.batches(self.batch_size, start=self.start, epochs=LATE_STEP + 1)
        return (batch["input_ids"] for batch in batches)


class Memmap(Loader):
    name = "np.memmap, row by row"

    def prepare(self):
        self.ids = np.memmap(self.folder / "train.bin", id_type(self.folder), "r")
        self.order = np.random.default_rng(0).permutation(len(self.ids) // LENGTH).tolist()

    def batches(self):
        return self.stacked(self.ids[row * LENGTH : (row + 1) * LENGTH] for row in self.order)


class Megatron(Loader):
    name = "Megatron's GPTDataset"

    def prepare(self):
        from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig
        from megatron.core.datasets.indexed_dataset import IndexedDataset
        from megatron.core.datasets.utils import Split

        config = GPTDatasetConfig(
            random_seed=0,
            sequence_length=LENGTH,
            tokenizer=SimpleNamespace(vocab_size=None, eod=0, unique_identifiers={}),
            path_to_cache=str(self.folder.parent / "megatron"),
            reset_position_ids=False,
            reset_attention_mask=False,
            eod_mask_loss=False,
            create_attention_mask=False,
        )
        indexed = IndexedDataset(prefix := str(self.folder / "train"))
        documents = np.arange(len(indexed), dtype=np.int32)
        self.dataset = GPTDataset(indexed, prefix, documents, None, Split.train, config)

    def batches(self):
        return self.stacked(self.dataset[n]["tokens"].numpy() for n in range(len(self.dataset)))

    def note(self):
        return "also makes labels and a loss mask"


class LitData(Loader):
    name = "litdata"

    def prepare(self):
        os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"
        from litdata import StreamingDataset, TokensLoader
        from litdata.streaming import Cache

        (chunks := self.folder.parent / "litdata").mkdir(exist_ok=True)
        if not (chunks / "index.json").exists():
            ids = np.memmap(self.folder / "train.bin", id_type(self.folder), "r")
            cache = Cache(str(chunks), chunk_size=LENGTH << 13, item_loader=TokensLoader())
            for number, start in enumerate(range(0, len(ids), LENGTH << 6)):
                cache[number] = np.array(ids[start : start + (LENGTH << 6)])
            cache.done()
            cache.merge()
        self.dataset = StreamingDataset(str(chunks), item_loader=TokensLoader(LENGTH), shuffle=True)

    def batches(self):
        return self.stacked(self.dataset)

    def note(self):
        return "shuffles within chunks"


def id_type(folder):
    width = (folder / "train.bin").stat().st_size // arrowtok.load(folder).tokens
    return {2: np.uint16, 4: np.int32}[width]


def report(title, outcomes, tokens):
    print(title)
    for each in outcomes:
        if each.failure or each.differing:
            print(f"  {each.name:<26} did not run: {each.failure or 'its batches are not whole'}")
            continue
        print(
            f"  {each.name:<26} {each.median * 1e3:9.2f} ms {tokens / each.median / 1e6:7.0f} M"
            f" tokens/s {each.median / outcomes[0].median:7.2f}x the first  {each.note}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("file")
    parser.add_argument("--tokenizer", default="openai-community/gpt2")
    parser.add_argument("--copies", type=int, default=8)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 64, 512])
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    tokenizer = arrowtok.Tokenizer.from_file(tokenizer_path(arguments.tokenizer))
    texts = pa.table({"text": pa.chunked_array([text_column(arguments.file)] * arguments.copies)})
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "ids")
        arrowtok.run(texts, folder, arrowtok.Tokenize(tokenizer), format="megatron")
        windows = len(arrowtok.load(folder).windows(LENGTH))
        for size in arguments.batch_sizes:
            steps = windows * 9 // 10 // size  # Some contenders leave a few windows out.
            contenders = [kind(folder, size, steps) for kind in (Ours, Memmap, Megatron, LitData)]
            outcomes = race(contenders, arguments.cores, arguments.repeats)
            report(f"{steps:,} batches of {size} windows", outcomes, steps * size * LENGTH)
        contenders = [Resumed(folder, size, 1, start) for start in (0, LATE_STEP)]
        outcomes = race(contenders, arguments.cores, arguments.repeats)
        report(f"Opening, and a first batch of {size} windows", outcomes, size * LENGTH)


if __name__ == "__main__":
    main()
