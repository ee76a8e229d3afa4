"""Packing a run of rows. The result does not depend on how it arrives in batches."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import allocate, bounds_from, list_array, number_array
from arrowtok.core.columns.list_arrays import IGNORED, filler_for, numbers, padded
from arrowtok.core.columns.nested import exposed
from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.kernels.batch.packing import best_fit, count_within
from arrowtok.kernels.runtime.types import Positions
from arrowtok.settings import settings
from arrowtok.steps.context import Context
from arrowtok.steps.pack.documents import Documents, token_columns

# Best fit chooses among this many rows' worth of tokens, within bounds that limit its memory.
_WINDOW_ROWS = 256
_WINDOW_TOKENS = (1 << 18, 1 << 23)


@settings
class PackOptions:
    """The settings of `Pack`."""

    length: int
    _: KW_ONLY
    strategy: Literal["concat", "best_fit"] | None = None
    long_rows: Literal["split", "truncate", "drop"] = "split"
    remainder: Literal["keep", "pad", "drop"] = "keep"
    return_labels: bool = False
    return_position_ids: bool = False
    pad_token_id: int | None = None
    token_columns: Sequence[str] | None = None
    document_columns: Sequence[str] | None = None


class Packer:
    """One pass of `Pack`: the documents that wait for a row, and how they are put into rows."""

    def __init__(self, pack: PackOptions, state: pa.RecordBatch | None) -> None:
        self._pack, self._length = pack, int(pack.length)
        self._whole_rows = pack.strategy == "best_fit"
        window = int(np.clip(_WINDOW_ROWS * self._length, *_WINDOW_TOKENS))
        self._enough = max(window, 4 * self._length) if self._whole_rows else self._length
        self._held: list[Documents] = []
        self._held_tokens = 0
        if state is not None:
            self._hold(self._read(state))

    def feed(self, batch: pa.RecordBatch) -> pa.RecordBatch | None:
        """Take in more documents, and return the packed rows that are ready, if any."""
        _report(capacity=0)  # Marks the step as packing, so its output tokens are the ones counted.
        self._hold(self._read(batch))
        if self._held_tokens < self._enough:
            return None
        return self._fit_windows() if self._whole_rows else self._cut_rows()

    def settle(self) -> pa.RecordBatch | None:
        """With best fit, pack the waiting documents now, but for those of the emptiest row."""
        if not self._whole_rows or self._held_tokens <= self._length:
            return None
        rows, rest = self._fit(self._release())
        self._hold(rest)
        return rows

    def flush(self) -> pa.RecordBatch | None:
        """Pack all the waiting documents. The last row may be short."""
        if not self._held:
            return None
        settled, rest = self.settle(), self._release()
        if self._pack.remainder == "drop" and rest.tokens < self._length:
            _report(dropped_tokens=rest.tokens, remainder_tokens=rest.tokens)
            rest = rest.split(0)[0]
        last = self._rows(rest, np.array([0, len(rest.lengths)] if rest.tokens else [0]))
        return last if settled is None else pa.concat_batches([settled, last])

    def state(self) -> pa.RecordBatch | None:
        """The waiting documents, from which a new `Packer` can go on."""
        return Documents.joined(self._held).to_batch() if self._held_tokens else None

    def _hold(self, documents: Documents) -> None:
        if documents.tokens or not self._held:  # One is kept in any case, for its columns.
            self._held.append(documents)
            self._held_tokens += documents.tokens

    def _release(self) -> Documents:
        """Remove and return all the waiting documents."""
        parts = [part for part in self._held if part.tokens] or self._held
        self._held, self._held_tokens = [], 0
        return parts[0] if len(parts) == 1 else Documents.joined(parts)

    def _read(self, batch: pa.RecordBatch) -> Documents:
        tags = self._pack.document_columns or ()
        batch = exposed(batch, tags)
        for name in tags:
            require_column(batch.schema, name)
        found = token_columns(batch.schema, self._pack.token_columns)
        names = [name for name in found if name not in tags]
        if "labels" in names and self._pack.strategy is None:
            raise ArrowtokError(
                "These rows have labels, so choose how to pack: strategy='best_fit' keeps each row "
                "whole, and 'concat' cuts wherever a packed row ends."
            )
        documents = Documents.read(batch, names, tags)
        return self._shortened(documents) if self._whole_rows else documents

    def _shortened(self, documents: Documents) -> Documents:
        """Split, truncate or drop the documents that are longer than a row, as `long_rows` says."""
        lengths, long_rows = documents.lengths, self._pack.long_rows
        if lengths.max(initial=0) <= self._length:
            return documents
        if long_rows == "split":
            cuts = (lengths - 1) // self._length
            nth = np.arange(1, cuts.sum() + 1) - bounds_from(cuts)[:-1].repeat(cuts)
            return documents.cut_at(bounds_from(lengths)[:-1].repeat(cuts) + nth * self._length)
        fits = lengths <= self._length
        kept = documents.take(np.flatnonzero(fits | (long_rows == "truncate")), self._length)
        _report(dropped_tokens=documents.tokens - kept.tokens)
        if long_rows == "truncate":
            _report(truncated_rows=int(np.count_nonzero(~fits)))
        return kept

    def _cut_rows(self) -> pa.RecordBatch:
        """The "concat" strategy: cut the waiting tokens into full rows, and keep the rest."""
        places = np.arange(0, self._held_tokens + 1, self._length)
        documents = self._release().cut_at(places)
        firsts = bounds_from(documents.lengths).searchsorted(places)
        ready, rest = documents.split(firsts[-1])
        self._hold(rest)
        return self._rows(ready, firsts)

    def _fit_windows(self) -> pa.RecordBatch:
        """The "best_fit" strategy: pack the waiting documents, one window at a time.

        A window is what the last one left over, and as many more documents as make `_enough`
        tokens.
        """
        left, waiting = self._release().split(0)
        ready = []
        while left.tokens + waiting.tokens >= self._enough:
            count = bounds_from(waiting.lengths).searchsorted(self._enough - left.tokens)
            more, waiting = waiting.split(int(count))
            rows, left = self._fit(Documents.joined([left, more]) if left.tokens else more)
            ready.append(rows)
        self._hold(left)
        self._hold(waiting)
        return ready[0] if len(ready) == 1 else pa.concat_batches(ready)

    def _fit(self, window: Documents) -> tuple[pa.RecordBatch, Documents]:
        """Pack a window, and return its rows but the emptiest, and that row's documents.

        Those are held back, since later documents may fill their row.
        """
        rows = _best_fit_rows(window.lengths, self._length)
        firsts = bounds_from(np.bincount(rows))[:-1]
        ready, rest = window.take(rows.argsort(kind="stable")).split(firsts[-1])
        return self._rows(ready, firsts), rest

    def _rows(self, documents: Documents, firsts: Positions) -> pa.RecordBatch:
        """Output rows. Row `i` has the documents from `firsts[i]` up to `firsts[i + 1]`."""
        columns, bounds = self._columns(documents), bounds_from(documents.lengths)[firsts]
        capacity = (len(firsts) - 1) * self._length
        _report(tokens=documents.tokens, capacity=capacity)
        if self._pack.remainder == "pad" and documents.tokens < capacity:
            _report(padding=capacity - documents.tokens, capacity=0)
            columns = {name: self._padded(name, v, np.diff(bounds)) for name, v in columns.items()}
            if "position_ids" in columns:  # Each row's padding stands as one more document.
                runs = np.insert(documents.lengths, firsts[1:], self._length - np.diff(bounds))
                columns["position_ids"] = _positions(runs)
            bounds = np.arange(0, capacity + 1, self._length)
        lists = {name: list_array(values, bounds) for name, values in columns.items()}
        lists["seq_lengths"] = list_array(number_array(documents.lengths.astype(np.int32)), firsts)
        lists |= {name: list_array(values, firsts) for name, values in documents.tags.items()}
        return pa.record_batch(lists)

    def _columns(self, documents: Documents) -> dict[str, pa.Array]:
        """The flat output columns: the documents' own, and positions, mask and labels if due."""
        columns, pack = dict(documents.columns), self._pack
        if pack.return_position_ids or "position_ids" in columns:
            # Given a mask, a model ignores the positions, and documents attend to each other.
            columns.pop("attention_mask", None)
            columns["position_ids"] = _positions(documents.lengths)
        elif pack.remainder == "pad" and "attention_mask" not in columns:
            columns["attention_mask"] = number_array(np.ones(documents.tokens, np.int8))
        if pack.return_labels or "labels" in columns:
            labels = allocate(documents.tokens, np.int32)
            labels[:] = numbers(columns.get("labels", columns["input_ids"]))
            labels[bounds_from(documents.lengths)[:-1]] = IGNORED  # No token predicts a first one.
            columns["labels"] = number_array(labels)
        return columns

    def _padded(self, name: str, values: pa.Array, lengths: Positions) -> pa.Array:
        if self._pack.pad_token_id is None:
            warnings.warn(
                "Pack pads with the id 0, since no tokenizer before it names a pad token or an "
                "EOS. Pass pad_token_id.",
                ArrowtokWarning,
                stacklevel=1,
            )
        filler = filler_for(name, values.type, self._pack.pad_token_id or 0)
        return padded(values, lengths, self._length, filler)


def _report(**counts: int) -> None:
    Context.current().report(**counts)


def _positions(lengths: Positions) -> pa.Array:
    """Position ids that start again from 0 for each of these lengths."""
    positions = allocate(lengths.sum(), np.int32)
    count_within(lengths, positions)
    return number_array(positions)


def _best_fit_rows(sizes: Positions, capacity: int) -> Positions:
    """Each document's row. Rows are in the order of their first documents, the emptiest last."""
    capacity = min(capacity, int(sizes.sum()))  # Smaller, since it sizes the tables below.
    rows, next_with = np.empty((2, len(sizes)), np.int64)
    tree = np.zeros(2 << capacity.bit_length(), np.int64)
    order = (-sizes).argsort(kind="stable")
    best_fit(sizes, order, capacity, tree, np.full(capacity + 1, -1), next_with, rows)
    _, first_documents = np.unique(rows, return_index=True)
    first_documents[np.bincount(rows, sizes).argmin()] = len(sizes)
    ranked: Positions = first_documents.argsort().argsort()[rows]
    return ranked
