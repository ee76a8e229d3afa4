"""The output of a finished job as a sequence of rows."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokError
from arrowtok.io.finished.columns import POSITIONS, SEQ_LENGTHS
from arrowtok.io.finished.job import FinishedJob
from arrowtok.io.store.folder import OutputFolder
from arrowtok.settings import check_at_least, check_value, strict_options
from arrowtok.streaming.indexed.arrays import row_dicts
from arrowtok.streaming.indexed.batches import Batches, BatchOptions
from arrowtok.streaming.indexed.indices import checked_index
from arrowtok.streaming.indexed.source import DatasetSource
from arrowtok.streaming.indexed.stored import Stored
from arrowtok.streaming.indexed.view import SourceReport, View
from arrowtok.streaming.indexed.windows import Windows
from arrowtok.tokenizer import Tokenizer, tokenizer_from

_MOST_ROWS_READ, _BYTES_READ = 1024, 1 << 20


@strict_options
def load(folder: str | os.PathLike[str], *, split: str = "train") -> "TokenDataset":
    """Open the output of a finished job, in any format, as a sequence of rows. No row is read yet.

    Args:
        folder: What the job wrote to: a local folder, or an fsspec address.
        split: "train" or "validation". All of a job without a validation share is "train".

    Example:
        >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"), max_length=4)
        >>> report = run("fixtures/reviews.parquet", "out", step, format="megatron")
        >>> data = load("out")
        >>> len(data), data.tokens, data[7]["input_ids"].shape
        (500, 2000, (4,))
    """
    if not isinstance(folder, str | os.PathLike) or not folder:
        raise ArrowtokError(f"folder must be a path or an address, not {folder!r:.80}.")
    check_value("split", split, str)
    return TokenDataset(Stored(FinishedJob.read(OutputFolder(folder)), split))


class TokenDataset:
    """What `load`, `mix` and `windows` return: a sequence of rows, each a dict.

    It is a map-style dataset for PyTorch, and an input of `run` and `stream`. Its pickle holds
    only the names of its files.

    Example:
        >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"))
        >>> report = run("fixtures/reviews.parquet", "out", step)
        >>> row = load("out")[-1]
        >>> load("out").tokenizer.encode(row["text"]) == row["input_ids"].tolist()
        True
    """

    def __init__(self, view: View) -> None:
        self._view = view

    @property
    def tokens(self) -> int:
        """How many tokens the rows hold, without padding."""
        return self._view.tokens

    @property
    def schema(self) -> pa.Schema:
        """The columns, as `run` and `stream` are given them."""
        return self._view.schema

    @property
    def sources(self) -> Mapping[str, SourceReport]:
        """What a mix takes of each source, by name. Empty for what is not from a mix."""
        return dict(self._view.sources)

    @cached_property
    def tokenizer(self) -> Tokenizer | None:
        """The tokenizer as it was when the job ran: the first, if it had several, or else None."""
        for stored in self._view.tokenizers[:1]:
            return tokenizer_from(stored.snapshot.definition)
        return None

    def __len__(self) -> int:
        self._view.require_rows()
        return self._view.count

    def __bool__(self) -> bool:
        return self._view.count > 0

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Iterable[int]) -> list[dict[str, Any]]:
        """Several rows at once, as a `DataLoader` asks for them."""
        count = len(self)
        rows = [checked_index(index, count, "rows") for index in indices]
        return row_dicts(self._view, np.array(rows, np.int64)) if rows else []

    def __iter__(self) -> Iterator[dict[str, Any]]:
        count = len(self)
        step = min(_BYTES_READ * count // max(self._view.size, 1) + 1, _MOST_ROWS_READ)
        for start in range(0, count, step):
            yield from row_dicts(self._view, np.arange(start, min(start + step, count)))

    def __getstate__(self) -> dict[str, Any]:
        return {"_view": self._view}

    def __repr__(self) -> str:
        view = self._view
        rows = f"{view.count:,} {'windows' if view.width else 'rows'}, " * view.marks_rows
        return f"<TokenDataset: {rows}{view.tokens:,} tokens of {view.name}>"

    @strict_options
    def windows(
        self, length: int, *, return_position_ids: bool = False, return_seq_lengths: bool = False
    ) -> "TokenDataset":
        """The tokens end to end, without padding, cut to one length. A shorter rest is left out.

        `labels`, `token_type_ids` and masks other than `attention_mask` are cut with the ids.

        Args:
            length: The tokens in a window.
            return_position_ids: Add positions that restart with each document.
            return_seq_lengths: Add the lengths of the documents in each window.

        Example:
            >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"), max_length=3)
            >>> report = run("fixtures/reviews.parquet", "out", step)
            >>> load("out").windows(5, return_position_ids=True)[1]["position_ids"]
            array([0, 0, 1, 2, 0])
        """
        check_value("length", length, int)
        check_at_least("length", length, 1)
        asked = {POSITIONS: return_position_ids, SEQ_LENGTHS: return_seq_lengths}
        for name, value in asked.items():
            check_value(f"return_{name}", value, bool)
        return TokenDataset(Windows(self._view, int(length), [n for n in asked if asked[n]]))

    @strict_options
    def batches(
        self,
        batch_size: int,
        *,
        seed: int | None = 0,
        start: int = 0,
        epochs: int = 1,
        rank: int | None = None,
        world_size: int | None = None,
        padding: bool = True,
        pad_token_id: int | None = None,
    ) -> Batches:
        """Shuffled batches, as dicts of NumPy arrays. Step `n` is the same for any ranks or start.

        An epoch has whole batches only. The rows that it leaves over differ from epoch to epoch.

        Args:
            batch_size: The rows of a step on all ranks together. Each gets a contiguous share.
            seed: Chooses the order, anew for each epoch. None keeps the rows in order.
            start: The step to begin with, counted through all epochs.
            epochs: How many times to go through the rows.
            rank, world_size: By default those of torch.distributed.
            padding: Pad token columns to the longest row, with a mask, and -100 in `labels`.
                Otherwise they are lists of arrays. Windows need no padding.
            pad_token_id: By default the tokenizer's pad token, or else its EOS.

        Example:
            >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"))
            >>> report = run("fixtures/reviews.parquet", "out", step, format="nanogpt")
            >>> batches = load("out").windows(16).batches(32, start=5, rank=1, world_size=4)
            >>> next(iter(batches))["input_ids"].shape
            (8, 16)
        """
        self._view.require_rows()
        options = (seed, start, epochs, rank, world_size, padding, pad_token_id)
        return Batches(self._view, BatchOptions(batch_size, *options))

    def __arrowtok_source__(self) -> DatasetSource:
        """These rows as the input of a job or a stream."""
        return DatasetSource(self._view)
