"""The limit on a word. A model needs up to 80 bytes of memory for each byte of one."""

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.engine.scanner import Scanner
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Bytes

_SPACE = ord(" ")


def refuse_long_words(texts: Pieces, limit: int, skipping: Scanner | None) -> None:
    """Raise if a word, with the white space after it, is longer than `limit` bytes.

    `skipping` is the scanner of a model that makes a long word one unknown token. That costs
    little, so a word passes if the scanner leaves it in one span.
    """
    for text in np.flatnonzero(texts.ends - texts.starts > limit):
        start, end = texts.starts.item(text), texts.ends.item(text)
        while end - start > limit:
            step = _last_word_start(texts.data[start : start + limit + 1])
            if not step and skipping is not None:
                cut = skipping.cuts_after(texts.data, np.array([start + 1]), np.array([end]))
                step = cut.item() - start if cut.item() - start >= limit else 0
            if not step:
                raise RowError(
                    texts.owners.item(text),
                    f"a word is longer than max_bytes_per_word ({limit:,}). If such text with "
                    "no spaces is meant, raise that option of arrowtok.configure. It may take 80 "
                    "bytes of memory for each byte of the word.",
                )
            start += step


def _last_word_start(text: Bytes) -> int:
    """Where the last word starts, or 0 if there is only one. Control characters count as spaces."""
    is_space = text[::-1] <= _SPACE
    starts_word = is_space[:-1] < is_space[1:]
    return len(starts_word) - int(starts_word.argmax()) if starts_word.any() else 0
