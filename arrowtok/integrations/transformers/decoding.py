"""A batch of ids, decoded for a transformers tokenizer. None means that theirs must do it."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.integrations.transformers.mirror import mirror_of

_LEAST_IDS = 1024
_OPTIONS = ("skip_special_tokens", "clean_up_tokenization_spaces")
# The versions of transformers that have this attribute leave a BPE model's spaces alone without it.
_CLEANS_BPE = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"


def decode_batch(
    tokenizer: Any, theirs: Callable[..., Any], rows: Any, args: Any, options: dict[str, Any]
) -> list[str] | None:
    """What `theirs(rows, *args, **options)` gives for rows of ids."""
    given = dict(zip(_OPTIONS, args, strict=False)) | options
    if len(given) < len(args) + len(options) or given.keys() - _OPTIONS or not _is_worth_it(rows):
        return None
    if (mirror := mirror_of(tokenizer)) is None:
        return None
    try:
        if not mirror.decodes_the_same:
            return None
        ids = rows.detach().cpu() if hasattr(rows, "detach") else rows
        skip = given.get("skip_special_tokens", False)
        decoded = mirror.snapshot.id_decoder.decode(ids, skip_special_tokens=skip)
    except (ArrowtokError, pa.ArrowException, TypeError):
        return None
    if decoded.null_count:
        return None
    texts: list[str] = decoded.to_pylist()
    if _cleans_up(tokenizer, given.get("clean_up_tokenization_spaces")):
        texts = list(map(tokenizer.clean_up_tokenization, texts))
    # One row through transformers also gives its warnings, and refuses what it would refuse.
    return texts if theirs(rows[:1], *args, **options) == texts[:1] else None


def _is_worth_it(rows: Any) -> bool:
    if getattr(rows, "ndim", None) == 2:
        return bool(len(rows) > 1 and rows.shape[0] * rows.shape[1] >= _LEAST_IDS)
    if not isinstance(rows, list | tuple) or len(rows) < 2 or not hasattr(rows[0], "__len__"):
        return False
    try:
        return sum(map(len, rows)) >= _LEAST_IDS
    except TypeError:  # Some are not rows.
        return False


def _cleans_up(tokenizer: Any, asked: bool | None) -> bool:
    is_bpe = type(tokenizer._tokenizer.model).__name__ == "BPE"
    wanted = tokenizer.clean_up_tokenization_spaces if asked is None else asked
    return bool(wanted and (not is_bpe or getattr(tokenizer, _CLEANS_BPE, True)))
