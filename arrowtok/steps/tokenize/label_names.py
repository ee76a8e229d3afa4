"""Word labels that are names, such as "B-LOC", and their ids."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import bounds_from, list_array, valid_rows
from arrowtok.core.columns.list_arrays import row_lengths
from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.text import is_text_type, require_column
from arrowtok.errors import ArrowtokError, RowError, did_you_mean
from arrowtok.steps.builtin.labels import require_lists


def checked_names(given: Any) -> tuple[str, ...]:
    """The names in a list, a `datasets.ClassLabel`, or the feature for lists of such labels."""
    names = getattr(getattr(given, "feature", given), "names", given)
    if not (isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names)):
        raise ArrowtokError(
            f"label_names must be a list of names or a ClassLabel, not {given!r:.80}."
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ArrowtokError(f"label_names has {repeated[0]!r} more than once.")
    return tuple(names)


def require_labels(schema: pa.Schema, column: str, *, has_names: bool) -> None:
    """Raise unless the column holds lists of integers, or of names that were given."""
    if not _holds_names(require_column(schema, column)):
        require_lists(schema, column, "integers")
    elif not has_names:
        raise ArrowtokError(
            f"Column {column!r} holds names, not integers. List all the names in label_names, in "
            "the order of their ids, such as O, B-LOC, I-LOC."
        )


def label_ids(labels: pa.Array, names: tuple[str, ...]) -> pa.Array:
    """Lists of labels, with each name replaced by its place in `names`. Integers stay."""
    if not _holds_names(labels.type):
        return labels
    given, bounds = labels.flatten().cast(pa.large_string()), bounds_from(row_lengths(labels))
    ids = pc.index_in(given, pa.array(names, pa.large_string()))
    if ids.null_count > given.null_count:
        first = pc.index(pc.and_(ids.is_null(), given.is_valid()), True).as_py()
        name, row = given[first].as_py(), int(bounds.searchsorted(first, "right")) - 1
        raise RowError(row, f"{name!r:.80} is not in label_names. {did_you_mean(name, names)}")
    return list_array(ids, bounds, valid_rows(labels))


def _holds_names(kind: pa.DataType) -> bool:
    return (
        is_list_type(kind)
        and is_text_type(kind.value_type)
        and not pa.types.is_null(kind.value_type)
    )
