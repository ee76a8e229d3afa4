"""Turning whole rows into tokens, in threads, and reading no more of a row than is needed."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from arrowtok import resources
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.tokens import TokenColumns
from arrowtok.core.cuts import Cuts
from arrowtok.core.definition import Definition
from arrowtok.core.roles import cuts_in_words, is_random, skips_long_words, tokenize, tokenize_bytes
from arrowtok.engine.chunks import chunk_bytes, in_chunks
from arrowtok.engine.drafts import draft_route
from arrowtok.engine.long_words import refuse_long_words
from arrowtok.engine.offsets import OffsetRoute
from arrowtok.engine.pipeline import Pipeline
from arrowtok.engine.routes import IdRoute, Route
from arrowtok.engine.segments import Segments
from arrowtok.engine.spelling import Speller
from arrowtok.engine.unwritten import Resolved, joined, written
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Flags, Positions

# A first guess at how much text gives enough tokens. Rows that fall short are tried again.
_BYTES_PER_TOKEN = 6


class Detail(Enum):
    """What is wanted for each token."""

    IDS = auto()
    OFFSETS = auto()
    WORDS = auto()  # And offsets.


@dataclass(frozen=True)
class TokenLimit:
    """A promise that the caller uses at most this many tokens, from one end of each row."""

    tokens: int
    from_end: bool = False
    # Filled in by the engine's threads: about how many tokens the text that they left unread has.
    skipped: list[int] = field(default_factory=list)


class Engine:
    """Tokenizes rows with one definition. Each kind of call has its own route and cache."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._routes: dict[tuple[Detail, bool], Route] = {}

    def encode(
        self, rows: Pieces, detail: Detail, *, split_special: bool, limit: TokenLimit | None = None
    ) -> TokenColumns:
        """Each row's tokens. With a `limit`, those beyond it may be missing."""
        route = self.route(detail, split_special)
        # Offsets and word ids count from the start, so the start cannot be left out.
        if limit and (not route.scanner.cuts or (limit.from_end and detail is not Detail.IDS)):
            limit = None
        return route.columns(encode_rows(route, rows, limit))

    def spell(self, row: Pieces, *, split_special: bool) -> list[str]:
        """One row's tokens, as strings."""
        return Speller(self._definition).spell(self.route(Detail.IDS, split_special).pipeline, row)

    def route(self, detail: Detail, split_special: bool) -> Route:
        """The route for such a call, built on first use. Racing threads only waste some work."""
        route = self._routes.get((detail, split_special))
        if route is None:
            route = _new_route(self._definition, detail, split_special)
            route.skips_long_words = skips_long_words(self._definition.model)
            route = self._routes.setdefault((detail, split_special), route)
        route.budget = resources.current.cache_bytes // len(self._routes)
        route.max_bytes_per_word = resources.current.max_bytes_per_word
        return route


def _new_route(definition: Definition, detail: Detail, split_special: bool) -> Route:
    if detail is Detail.IDS and (route := draft_route(definition, split_special)):
        return route
    pipeline, model = Pipeline(definition, split_special=split_special), definition.model
    numbers_words = detail is Detail.WORDS
    # A word that was cut in two would be numbered twice.
    inside_words = (
        None if is_random(model) else Cuts.none() if numbers_words else cuts_in_words(model)
    )
    if detail is Detail.IDS:
        return IdRoute(
            pipeline,
            lambda words: Lists(*tokenize(model, words)[:2]),
            inside_words,
            lambda words: Lists(*tokenize_bytes(model, words)[:2]),
        )
    return OffsetRoute(pipeline, definition, inside_words, numbers_words=numbers_words)


def encode_rows(route: Route, rows: Pieces, limit: TokenLimit | None = None) -> Lists:
    """One list for each row. An error names the first row that cannot be encoded."""
    try:
        return _encode_rows(route, rows, limit)
    except RowError as error:
        failures = [error]

    def fails_up_to(row: int) -> bool:
        try:
            _encode_rows(route, _chosen(rows, slice(row + 1)), limit)
        except RowError as error:
            failures.append(error)
            return True
        return False

    # The components saw only spans, so search. The last failure is that of the fewest rows.
    row = bisect_left(range(len(rows) - 1), True, key=fails_up_to)
    raise failures[-1].relocated(row=row)


def _encode_rows(route: Route, rows: Pieces, limit: TokenLimit | None) -> Lists:
    """Threads take whole rows or, if one is too long, slices of text."""
    if rows.longest() > chunk_bytes():
        return written(_encode(route, rows, limit))
    return written(_in_threads(route, lambda chunk: _encode(route, chunk, limit), rows))


def _in_threads(route: Route, encode: Callable[[Pieces], Resolved], strings: Pieces) -> Resolved:
    chunks = in_chunks(strings, chunk_bytes(), route.bytes_seen)
    route.bytes_seen += len(strings.data)
    return joined(resources.in_threads(encode, chunks))


def _encode_segments(route: Route, segments: Segments) -> Resolved:
    if (size := segments.pieces.byte_count()) > route.max_bytes_per_word:
        skipping = route.scanner if route.skips_long_words else None
        refuse_long_words(segments.texts(), route.max_bytes_per_word, skipping)
    if size <= 2 * chunk_bytes():
        of_texts = route.encode_texts(segments.texts())
    else:
        segments = segments.in_slices(chunk_bytes(), route.scanner)
        of_texts = _in_threads(route, route.encode_texts, segments.texts())
    has_added = segments.ids is not None and len(segments.added())
    return segments.join(of_texts, route.early_added_tokens(segments) if has_added else None)


def _encode(route: Route, rows: Pieces, limit: TokenLimit | None, growth: int = 1) -> Resolved:
    """Encode rows. With a `limit`, only about as much of each is read as should give enough tokens.

    Rows that fall short are encoded again, with four times as much text.
    """
    segments = route.pipeline.segments(rows)
    size = 0 if limit is None else growth * (_BYTES_PER_TOKEN * limit.tokens + 32)
    if limit is None or rows.longest() <= size:
        return _encode_segments(route, segments)
    read, clipped = segments.clipped(rows, size, route.scanner, from_end=limit.from_end)
    lists = written(_encode_segments(route, read))
    counts = route.token_counts(lists)
    short = clipped & (counts < limit.tokens)
    limit.skipped.append(_unread_tokens(segments, read, counts * ~short))
    if not short.any():
        return lists
    again = written(_encode(route, _chosen(rows, short), limit, 4 * growth))
    return Lists.interleave(short, again, lists.take(np.flatnonzero(~short)))


def _unread_tokens(whole: Segments, read: Segments, counts: Positions) -> int:
    """Estimate the tokens in the rest of each row, from the `counts` of the part that was read.

    Each row is rounded alone, so that the sum does not depend on how rows are batched.
    """
    all_bytes, read_bytes = (
        np.bincount(each.owners, each.ends - each.starts, len(counts))
        for each in (whole.pieces, read.pieces)
    )
    return int(np.rint(counts * (all_bytes - read_bytes) / np.maximum(read_bytes, 1)).sum())


def _chosen(rows: Pieces, chosen: Flags | slice) -> Pieces:
    return Pieces.whole(rows.data, rows.starts[chosen], rows.ends[chosen], rows.places[chosen])
