"""The short road for a few short texts: from strings to Python lists, without Arrow.

For a sentence, making and reading columns takes several times as long as encoding it.
"""

import re
from collections.abc import Callable
from itertools import accumulate, pairwise

import numpy as np

from arrowtok.core.columns.list_arrays import pad_values
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.definition import Definition
from arrowtok.core.template import Slot, Special
from arrowtok.engine.engine import Detail, Engine, encode_rows
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.engine.layout.resolving import Padding, resolve_layout
from arrowtok.errors import RowError

# The most rows times width, in characters or in padded tokens. Beyond it, columns are faster.
_MOST_SIZE = 8192
_ZERO, _ROW_START = np.zeros(1, np.int64), np.zeros(1, np.uint8)

# What each column holds for an item of the template. The text's own ids take the place of a 0.
_VALUES: dict[str, Callable[[Special | Slot], int]] = {
    "input_ids": lambda item: item.id if isinstance(item, Special) else 0,
    "token_type_ids": lambda item: item.type_id,
    "attention_mask": lambda item: 1,
    "special_tokens_mask": lambda item: int(isinstance(item, Special)),
}


class ShortCall:
    """Encodes one text or a few, with options that are resolved once."""

    def __init__(self, definition: Definition, engine: Engine, options: EncodeOptions) -> None:
        layout = resolve_layout(definition, options, pair=False)
        starts = {re.escape(token.content[:2]) for token in definition.added_tokens.values()}
        self._may_have_added_token = re.compile("|".join(starts) or "(?!)").search
        self._engine, self._split_special = engine, options.split_special_tokens
        self._truncation, self._padding = layout.truncation, layout.padding
        self._least_width = layout.padding.width_for(1) if layout.padding else 1
        slots = [at for at, item in enumerate(layout.template) if isinstance(item, Slot)]
        self._applies = (
            len(slots) == 1
            and _VALUES.keys() >= set(layout.columns)
            and not options.is_split_into_words
        )
        # Each column's name, and its values before the text, in it and after it.
        self._columns: list[tuple[str, list[int], int, list[int]]] = []
        for name in layout.columns if self._applies else ():
            values, at = [*map(_VALUES[name], layout.template)], slots[0]
            self._columns.append((name, values[:at], values[at], values[at + 1 :]))

    def __call__(self, texts: list[str]) -> dict[str, list[list[int]]] | None:
        """The rows that `Encoder.encode` gives, or None for what is left to it, such as errors."""
        size = len(texts) * max(self._least_width, *map(len, texts))
        if not self._applies or size > _MOST_SIZE or (rows := self._ids(texts)) is None:
            return None
        truncation, padding = self._truncation, self._padding
        if truncation and max(map(len, rows)) > (most := truncation.text_budget):
            if truncation.from_file:  # That is warned of.
                return None
            is_left = truncation.side == "left"
            rows = [ids[max(len(ids) - most, 0) :] if is_left else ids[:most] for ids in rows]
        columns = {}
        for name, before, inside, after in self._columns:
            if name == "input_ids":
                columns[name] = [before + ids + after for ids in rows]
            else:
                columns[name] = [before + [inside] * len(ids) + after for ids in rows]
        return columns if padding is None else _padded(columns, padding)

    def _ids(self, texts: list[str]) -> list[list[int]] | None:
        route = self._engine.route(Detail.IDS, self._split_special)
        try:
            rows = _as_pieces(texts)
            is_one_text = len(texts) == 1 and not self._may_have_added_token(texts[0])
            if is_one_text and (ids := route.encode_one(rows)) is not None:
                return [ids]
            values, bounds = encode_rows(route, rows)
        except (UnicodeEncodeError, RowError):
            return None
        flat = values.tolist()
        return [flat[start:end] for start, end in pairwise(bounds.tolist())]


def _as_pieces(texts: list[str]) -> Pieces:
    if len(texts) == 1:
        data = np.frombuffer(bytearray(texts[0], "utf-8"), np.uint8)
        return Pieces(data, _ZERO, np.array([len(data)]), _ZERO, _ROW_START)
    encoded = [text.encode() for text in texts]
    data = np.frombuffer(bytearray().join(encoded), np.uint8)
    bounds = np.array([0, *accumulate(map(len, encoded))])
    return Pieces.whole(data, bounds[:-1], bounds[1:], np.zeros(len(texts), np.uint8))


def _padded(
    columns: dict[str, list[list[int]]], padding: Padding
) -> dict[str, list[list[int]]] | None:
    """The columns at their full width, or None if a row is longer than that."""
    longest = max(map(len, columns["input_ids"]))
    if (width := padding.width_for(longest)) < longest:
        return None
    fillers, at = pad_values(padding.id, padding.type_id), 0 if padding.side == "left" else width
    for name, rows in columns.items():
        for row in rows:
            row[at:at] = [fillers[name]] * (width - len(row))
    return columns
