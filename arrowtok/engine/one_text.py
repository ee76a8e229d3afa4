"""The span cache for one short text: a plain lookup, without the groundwork that batches repay."""

import numpy as np

from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.engine.routes import Route
from arrowtok.kernels.cache.one_text import NEW, look_up_spans
from arrowtok.kernels.cache.span_table import INLINE_VALUES

_ZERO, _ROW_START = np.zeros(1, np.int64), np.zeros(1, np.uint8)
_FIRST_PLACE, _INNER_PLACE = int(PlaceInRow.ROW_START), int(PlaceInRow.CONTINUATION)


def through_cache(route: Route, row: str) -> list[int] | None:
    """The ids of a row that has no added token. None if the route must encode it as any other."""
    data, cache = np.frombuffer(bytearray(row, "utf-8"), np.uint8), route._spans
    if cache is None or not route.budget or len(data) > route.max_bytes_per_word:
        return None
    whole = Pieces(data, _ZERO, np.array([len(data)]), _ZERO, _ROW_START)
    text, marks, firsts, row_places = cache.scanner.spans(whole)
    storage, spans = cache._table.storage(route._span_budget()), firsts.item(1)
    out = np.empty(len(data) + INLINE_VALUES * spans, np.int32)
    ranges, keys = np.empty((2, spans), np.int64), np.empty((spans, 2), np.int64)
    places, first_place = (
        np.empty(spans, np.uint8),
        _FIRST_PLACE if len(row_places) else _INNER_PLACE,
    )
    table = storage.slots, storage.arena, storage.arena_values
    size, new = look_up_spans(
        text, marks, first_place, _INNER_PLACE, *table, out, ranges, keys, places
    )
    if size < 0:
        return None
    ids: list[int] = out[:size].tolist()
    if new:
        starts = ranges[0, :new]
        lists = route._uncached(Pieces.whole(text, starts, ranges[1, :new], places[:new]))
        cache._table.add(text, starts, keys[:new], lists)
        values, bounds, at = lists.values.tolist(), lists.bounds.tolist(), 0
        for span in range(new):
            at = ids.index(NEW, at)
            ids[at : at + 1] = values[bounds[span] : bounds[span + 1]]
    return ids
