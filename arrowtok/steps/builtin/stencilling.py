"""Rendering conversations column-wise: one stencil for each shape, filled for all its rows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.lists import Lists
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.steps.adapters.python_values import stored_objects
from arrowtok.steps.builtin.masked import MarkedTexts
from arrowtok.steps.builtin.shapes import Shapes, shapes_of, text_key
from arrowtok.tokenizer.chat.opaque import MOST_HOLES
from arrowtok.tokenizer.chat.stencils import Stencil, with_hole

# Learning a stencil costs about as much as rendering this many rows.
_ROWS_WORTH_LEARNING = 2
# How many characters the samples of all the stencils that are kept may have.
_MOST_KEPT = 1 << 18

# Gives the stencil of a stored conversation with holes, if it has one.
Learn = Callable[[Any], Stencil | None]


class Group(NamedTuple):
    """Some rows, and the stencil that holds for them."""

    stencil: Stencil
    rows: Positions


class Stencils:
    """The stencils that one step has learned. Racing threads only waste some work."""

    def __init__(self, text_keys: Sequence[str]) -> None:
        self._text_keys = text_keys
        self._known: dict[str, Stencil | None] = {}
        self._kept = 0

    def marked(
        self,
        column: pa.Array,
        wanted: Flags,
        learn: Learn,
        render: Callable[[Positions], MarkedTexts],
    ) -> MarkedTexts:
        """All rows' texts: from stencils for those of `wanted` that have one, else by `render`."""
        try:
            shapes = shapes_of(column, self._text_keys, wanted)
        except RowError:  # `render` names the row.
            shapes = None
        groups = self._groups(column, shapes, learn) if shapes and shapes.groups else []
        if shapes is None or not groups:
            return render(np.arange(len(column)))
        groups = _without_exceptions(groups, shapes)
        is_left = np.ones(len(column), np.bool_)
        is_left[np.concatenate([group.rows for group in groups])] = False
        left = np.flatnonzero(is_left)
        return _filled(groups, shapes, left, render(left))

    def _groups(self, column: pa.Array, shapes: Shapes, learn: Learn) -> list[Group]:
        firsts = pa.concat_arrays([column.slice(rows[0], 1) for rows in shapes.groups])
        groups = []
        for rows, stored in zip(shapes.groups, stored_objects(firsts), strict=True):
            if len(stored) > MOST_HOLES:
                continue
            sample = [self._with_hole(message, at) for at, message in enumerate(stored)]
            stencil = self._known.get(key := repr(sample))
            if key not in self._known or (stencil and stencil.is_outdated):
                if len(rows) < _ROWS_WORTH_LEARNING:
                    continue
                self._keep(key, stencil := learn(sample))
            if stencil:
                groups.append(Group(stencil, rows))
        return groups

    def _with_hole(self, message: dict[Any, Any], at: int) -> dict[Any, Any]:
        key = text_key(message, self._text_keys)
        return message | {key: with_hole(message[key], at)}

    def _keep(self, key: str, stencil: Stencil | None) -> None:
        if self._kept > _MOST_KEPT:
            self._known, self._kept = {}, 0
        self._known[key] = stencil
        self._kept += len(key)


def _without_exceptions(groups: list[Group], shapes: Shapes) -> list[Group]:
    """The groups without the rows that have a text for which their stencil does not hold."""
    searches = defaultdict(list)
    for stencil, rows in groups:
        firsts = shapes.bounds[rows]
        for at, pattern in stencil.exceptions:
            searches[pattern].append(firsts + at)
    fits = np.ones(len(shapes.bounds) - 1, np.bool_)
    for pattern, parts in searches.items():
        texts = np.concatenate(parts)
        is_found = np.asarray(pc.match_substring_regex(shapes.texts.take(texts), pattern))
        fits[shapes.bounds.searchsorted(texts[is_found], "right") - 1] = False
    return [Group(stencil, rows[fits[rows]]) for stencil, rows in groups]


def _filled(groups: list[Group], shapes: Shapes, left: Positions, rest: MarkedTexts) -> MarkedTexts:
    """The groups' rows and the `rest`, which are the rows `left`, in the order of the column."""
    # Each row's text is a list of strings from a pool: a rendered text, or texts and fixed parts.
    pool, pooled = [shapes.texts, rest.texts], len(shapes.texts) + len(left)
    pieces = [_as_lists(np.arange(len(shapes.texts), pooled)[:, None])]
    edges = [Lists(rest.spans.ravel(), bounds_from(2 * rest.counts))]
    growth = np.asarray(pc.utf8_length(shapes.texts)) - 1
    for stencil, rows in groups:
        texts = shapes.bounds[rows, None] + stencil.messages
        own = np.empty((len(rows), 2 * len(stencil.fixed) - 1), np.int64)
        own[:, ::2], own[:, 1::2] = np.arange(pooled, pooled + len(stencil.fixed)), texts
        shifts = np.zeros((len(rows), len(stencil.fixed)), np.int64)
        growth[texts].cumsum(axis=1, out=shifts[:, 1:])
        pieces.append(_as_lists(own))
        edges.append(_as_lists(stencil.edges + shifts[:, stencil.holes_before]))
        pool.append(stencil.fixed)
        pooled += len(stencil.fixed)
    order = np.concatenate([left, *(group.rows for group in groups)]).argsort()
    parts, spans = (Lists.concatenate(each).take(order) for each in (pieces, edges))
    strings = pa.LargeListArray.from_arrays(parts.bounds, pa.concat_arrays(pool).take(parts.values))
    incomplete = np.zeros(len(order), np.bool_)
    incomplete[left] = rest.incomplete
    joined = pc.binary_join(strings, pa.scalar("", pa.large_string()))
    return MarkedTexts(joined, spans.values.reshape(-1, 2), spans.lengths // 2, incomplete)


def _as_lists(matrix: Positions) -> Lists:
    return Lists(matrix.ravel(), np.arange(len(matrix) + 1) * matrix.shape[1])
