"""Strings divided into added tokens and the text between them."""

from typing import NamedTuple

import numpy as np

from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.engine.scanner import Scanner
from arrowtok.engine.unwritten import NO_LISTS, Resolved, Unwritten
from arrowtok.kernels.batch.ranges import interleave_in_place
from arrowtok.kernels.runtime.types import Flags, Ids, Positions
from arrowtok.kernels.text.added_tokens import TEXT

_ONE_TEXT = np.array([TEXT], np.int32)


class Segments(NamedTuple):
    """Strings whose pieces are each an added token or a segment of text."""

    pieces: Pieces
    # For each piece, the added token that it is, or `TEXT`. None if each string is one text.
    ids: Ids | None = None

    def token_ids(self) -> Ids:
        """For each piece, the id of the added token that it is, or `TEXT`."""
        return _ONE_TEXT.repeat(len(self.pieces)) if self.ids is None else self.ids

    def texts(self) -> Pieces:
        """The segments of text, each as a string of its own."""
        if self.ids is None:
            return self.pieces
        pieces, is_text = self.pieces, self.ids == TEXT
        places = pieces.places[pieces.owners]
        follows = np.flatnonzero(pieces.owners[1:] == pieces.owners[:-1])
        places[follows + 1] = np.where(
            is_text[follows], PlaceInRow.CONTINUATION, PlaceInRow.AFTER_ADDED_TOKEN
        )
        texts = Pieces.whole(
            pieces.data, pieces.starts[is_text], pieces.ends[is_text], places[is_text]
        )
        texts.origins = pieces.origins
        return texts

    def join(self, of_texts: Resolved, of_tokens: Lists | None) -> Resolved:
        """Put the lists of the texts and of the added tokens in order, as one for each string."""
        if self.ids is None:
            return of_texts
        texts, tokens = Unwritten.of(of_texts), NO_LISTS if of_tokens is None else of_tokens

        def write(out: Ids) -> Positions:
            bounds = texts.write(out[len(tokens.values) :])
            if len(tokens.bounds) > 1:
                own, bounds = bounds, np.empty(len(self.pieces) + 1, np.int64)
                interleave_in_place(out, self.token_ids() == TEXT, own, *tokens, bounds)
            return bounds[self.pieces.string_bounds()]

        return Unwritten(texts.size + len(tokens.values), write)

    def added(self) -> Positions:
        """Which pieces are added tokens."""
        return np.empty(0, np.int64) if self.ids is None else np.flatnonzero(self.ids != TEXT)

    def added_ids(self) -> Lists:
        """For each added token, a list of just its id."""
        ids = self.token_ids()[self.added()]
        return Lists(ids, np.arange(len(ids) + 1))

    def in_slices(self, size: int, scanner: Scanner) -> "Segments":
        """The same, with long texts cut about every `size` bytes."""
        pieces = self.pieces
        if not scanner.cuts:
            return self
        ids, lengths = self.token_ids(), pieces.ends - pieces.starts
        counts = np.where(ids == TEXT, np.maximum(lengths // size, 1), 1)
        parents = np.arange(len(pieces)).repeat(counts)
        steps = np.arange(len(parents)) - (counts.cumsum() - counts)[parents]
        starts, ends = pieces.starts[parents] + steps * size, pieces.ends[parents]
        inner = np.flatnonzero(steps)
        starts[inner] = ends[inner - 1] = scanner.cuts_after(
            pieces.data, starts[inner], ends[inner]
        )
        return Segments(pieces.narrowed(starts, ends, parents), ids[parents])

    def clipped(
        self, strings: Pieces, size: int, scanner: Scanner, *, from_end: bool
    ) -> tuple["Segments", Flags]:
        """Keep about the first `size` bytes of each of `strings`, or the last, up to a safe cut.

        Also returns which strings were longer than `size`.
        """
        pieces, ids = self.pieces, self.token_ids()
        limits = (strings.ends - size if from_end else strings.starts + size)[pieces.owners]
        starts, ends = pieces.starts.copy(), pieces.ends.copy()
        across = np.flatnonzero((starts < limits) & (limits < ends) & (ids == TEXT))
        cuts = scanner.cuts_after(pieces.data, limits[across], ends[across])
        places = pieces.places.copy()
        if from_end:
            starts[across] = cuts
            places[pieces.owners[ends <= limits]] = PlaceInRow.AFTER_ADDED_TOKEN
            places[pieces.owners[across]] = PlaceInRow.CONTINUATION
            kept = np.flatnonzero(ends > limits)
        else:
            ends[across] = cuts
            kept = np.flatnonzero(starts < limits)
        shorter = Pieces(pieces.data, starts[kept], ends[kept], pieces.owners[kept], places)
        return Segments(shorter, ids[kept]), strings.ends - strings.starts > size
