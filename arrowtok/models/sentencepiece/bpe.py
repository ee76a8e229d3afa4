"""SentencePiece's BPE, which lists no merges: any two symbols that spell a piece make it."""

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.text import text_buffers
from arrowtok.core.sentencepiece.model_file import ModelFile, PieceType
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.sentencepiece.sampling import merge_or_drop
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer
from arrowtok.kernels.vocabulary.word_matching import match_whole
from arrowtok.models.merging import Merges, links_for
from arrowtok.models.token_buffers import new_buffer
from arrowtok.models.trie import trie_of


class ScoredMerges:
    """The merges that the pieces of a BPE model imply, ranked by the score of the piece they make.

    Symbols are the ids of normal and unused pieces and, numbered after all ids, the characters that
    occur only inside those. User-defined pieces never merge.
    """

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        ids = np.flatnonzero(file.has_type(PieceType.NORMAL, PieceType.UNUSED))
        pieces = file.pieces.take(ids).to_pylist()
        parts = sorted(set("".join(pieces)).difference(pieces))
        numbers = np.append(ids, len(file.types) + np.arange(len(parts))).astype(np.int32)
        self._spellings = pieces + parts
        self._numbers = numbers
        text = text_buffers(pa.array(self._spellings, pa.large_string()))
        self.trie = trie_of(*text, numbers)
        symbols = self._pairs(*text)
        self.merges = Merges(symbols, _ranks(file)[symbols[2]])
        self.all_are_tokens = not parts and not file.has_type(PieceType.UNUSED).any()

    def apply(self, buffer: TokenBuffer) -> TokenBuffer:
        self.merges.apply(buffer)
        return self._as_tokens(buffer)

    def apply_with_dropout(
        self, buffer: TokenBuffer, chance: float, seeds: Positions
    ) -> TokenBuffer:
        merge_or_drop(buffer, self.merges.table, links_for(buffer), chance, seeds)
        return self._as_tokens(buffer)

    def _pairs(self, data: Bytes, starts: Positions, ends: Positions) -> Ids:
        """The left, right and merged symbols of every way to cut a symbol into two."""
        is_inner = data & 0xC0 != 0x80
        is_inner[starts] = False
        middles = np.flatnonzero(is_inner)
        wholes = ends.searchsorted(middles)
        lefts = self._find(data, starts[wholes], middles)
        rights = self._find(data, middles, ends[wholes])
        exist = (lefts != self._file.unknown_id) & (rights != self._file.unknown_id)
        return np.stack([lefts[exist], rights[exist], self._numbers[wholes][exist]])

    def _find(self, data: Bytes, starts: Positions, ends: Positions) -> Ids:
        """The symbol that each range of `data` spells, or the unknown id."""
        buffer = new_buffer(len(starts), len(starts), ranges=False)
        match_whole(data, starts, ends, self.trie, self._file.unknown_id, buffer)
        return buffer.ids

    def _as_tokens(self, buffer: TokenBuffer) -> TokenBuffer:
        """Turn symbols into ids: take unused pieces apart, and make other non-tokens unknown."""
        if self.all_are_tokens:
            return buffer
        table_bounds, table = self._expansions
        symbols = buffer.ids[: buffer.bounds[-1]]
        counts = table_bounds[symbols + 1] - table_bounds[symbols]
        firsts = bounds_from(counts)
        parents = np.arange(len(symbols)).repeat(counts)
        rows = table[(table_bounds[symbols] - firsts[:-1])[parents] + np.arange(firsts[-1])]
        ranges = np.ascontiguousarray(buffer.ranges[parents] + rows[:, 1:])
        return TokenBuffer(rows[:, 0].astype(np.int32), firsts[buffer.bounds], ranges)

    @cached_property
    def _expansions(self) -> tuple[Positions, Positions]:
        """The tokens that each symbol becomes, as bounds by symbol and a table.

        A row of the table is an id, and how its start and end differ from the symbol's.
        """
        file = self._file
        numbers = dict(zip(self._spellings, self._numbers.tolist(), strict=True))
        ranks, is_normal = _ranks(file).tolist(), file.has_type(PieceType.NORMAL).tolist()
        piece_ranks = {piece: ranks[id] for piece, id in numbers.items() if id < len(ranks)}
        normal = {piece: numbers[piece] for piece in piece_ranks if is_normal[numbers[piece]]}
        rows = [[(id, 0, 0)] for id in range(max(len(ranks), self._numbers.max() + 1))]
        for symbol in numbers.keys() - normal.keys():
            parts = _undo_merges(symbol, piece_ranks, normal)
            edges = bounds_from(np.array([len(part.encode()) for part in parts]))
            ids = (normal.get(part, file.unknown_id) for part in parts)
            rows[numbers[symbol]] = list(zip(ids, edges[:-1], edges[1:] - edges[-1], strict=True))
        table = np.array([row for each in rows for row in each], np.int64)
        return bounds_from(np.array(list(map(len, rows)))), table


def _ranks(file: ModelFile) -> Ids:
    """Each id's rank, highest score first. The library compares bits, so 0.0 is above -0.0."""
    bits = file.scores.view(np.int32).astype(np.int64)
    order = np.where(bits < 0, bits & 0x7FFFFFFF, ~bits)
    return np.unique(order, return_inverse=True)[1].astype(np.int32)


def _undo_merges(symbol: str, ranks: dict[str, int], normal: dict[str, int]) -> list[str]:
    """The normal pieces and characters that `symbol` was merged from."""
    parts = list(symbol)
    made_from = [[character] for character in symbol]
    while len(parts) > 1:
        pairs = enumerate(map(str.__add__, parts, parts[1:]))
        turns = [(ranks[pair], place, pair) for place, pair in pairs if pair in ranks]
        if not turns:
            break
        _, place, pair = min(turns)
        parts[place : place + 2] = [pair]
        joined = made_from[place] + made_from[place + 1]
        made_from[place : place + 2] = [[pair] if pair in normal else joined]
    return [part for each in made_from for part in each]
