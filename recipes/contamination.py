"""The step of decontamination.toml."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

import arrowtok


class DropOverlapping:
    """Drops the rows that share a run of `n` words with a line of the file `test_set`.

    The file is read once, here. A job then knows the step by those runs, and notices a change.
    """

    def __init__(self, test_set: str, n: int) -> None:
        lines = (Path(__file__).parent / test_set).read_text("utf-8").splitlines()
        self.n, self.known = n, frozenset(run for line in lines for run in ngrams(line, n))

    def __call__(self, batch: pa.RecordBatch, context: arrowtok.Context) -> pa.RecordBatch:
        texts = batch["text"].to_pylist()
        is_clean = [self.known.isdisjoint(ngrams(text or "", self.n)) for text in texts]
        context.count("contaminated", is_clean.count(False))
        return batch.filter(pa.array(is_clean, pa.bool_()))


def ngrams(text: str, n: int) -> Iterator[str]:
    """Each run of `n` words, without case or punctuation."""
    words = re.findall(r"\w+", text.casefold())
    return (" ".join(words[start : start + n]) for start in range(len(words) - n + 1))
