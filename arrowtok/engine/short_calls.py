"""The short road for one short text: from a string to Python lists, without Arrow.

For a sentence, making and reading columns takes several times as long as encoding it.
"""

from collections.abc import Callable

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.template import Slot, Special
from arrowtok.engine.engine import Detail, Engine
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.engine.layout.resolving import Layout
from arrowtok.errors import RowError

# A longer text may gain from threads, or from being read only as far as truncation keeps it.
_MOST_CHARACTERS = 4096
_ZERO, _ROW_START = np.zeros(1, np.int64), np.zeros(1, np.uint8)

# What each column holds for an item of the template. The text's own ids take the place of a 0.
_VALUES: dict[str, Callable[[Special | Slot], int]] = {
    "input_ids": lambda item: item.id if isinstance(item, Special) else 0,
    "token_type_ids": lambda item: item.type_id,
    "attention_mask": lambda item: 1,
    "special_tokens_mask": lambda item: int(isinstance(item, Special)),
}


class ShortCall:
    """Encodes one text at a time, with options that are resolved once."""

    def __init__(self, engine: Engine, layout: Layout, options: EncodeOptions) -> None:
        self._engine, self._split_special = engine, options.split_special_tokens
        self._truncation, self._padding = layout.truncation, layout.padding
        self._inserted = len(layout.template) - 1
        slots = [at for at, item in enumerate(layout.template) if isinstance(item, Slot)]
        self._applies = (
            len(slots) == 1
            and _VALUES.keys() >= set(layout.columns)
            and not options.is_split_into_words
        )
        pad_id, pad_type_id = (self._padding.id, self._padding.type_id) if self._padding else (0, 0)
        pads = {"input_ids": pad_id, "token_type_ids": pad_type_id, "special_tokens_mask": 1}
        # Each column's name, and its values before the text, in it, after it and at padding.
        self._columns: list[tuple[str, list[int], int, list[int], int]] = []
        for name in layout.columns if self._applies else ():
            values, at = [*map(_VALUES[name], layout.template)], slots[0]
            self._columns.append(
                (name, values[:at], values[at], values[at + 1 :], pads.get(name, 0))
            )

    def __call__(self, text: str) -> dict[str, list[int]] | None:
        """The row that `Encoder.encode` gives, or None for what is left to it, such as an error."""
        if not self._applies or len(text) > _MOST_CHARACTERS or (ids := self._ids(text)) is None:
            return None
        if (truncation := self._truncation) and (extra := len(ids) - truncation.text_budget) > 0:
            if truncation.from_file:  # That is warned of.
                return None
            ids = ids[extra:] if truncation.side == "left" else ids[:-extra]
        left = right = 0
        if padding := self._padding:
            length = len(ids) + self._inserted
            if (missing := padding.width_for(length) - length) < 0:
                return None
            left, right = (missing, 0) if padding.side == "left" else (0, missing)
        row = {}
        for name, before, inside, after, pad in self._columns:
            own = ids if name == "input_ids" else [inside] * len(ids)
            row[name] = [pad] * left + before + own + after + [pad] * right
        return row

    def _ids(self, text: str) -> list[int] | None:
        route = self._engine.route(Detail.IDS, self._split_special)
        try:
            data = np.frombuffer(bytearray(text, "utf-8"), np.uint8)
            if len(data) > route.max_bytes_per_word:
                return None
            row = Pieces(data, _ZERO, np.array([len(data)]), _ZERO, _ROW_START)
            segments = route.pipeline.segments(row)
            added = None if segments.ids is None else route.early_added_tokens(segments)
            ids: list[int] = segments.join(route.encode_texts(segments.texts()), added)[0].tolist()
        except (UnicodeEncodeError, RowError):
            return None
        return ids
