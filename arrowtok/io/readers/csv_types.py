"""The types of CSV columns, and converting text to them."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.io.readers.base import LateField
from arrowtok.io.readers.lines import FULL_SCAN_ADVICE

# The text that each type accepts, from narrow to wide. "007" and "+1" are not numbers, and nor are
# more than 15 digits, which a float may not hold.
_SPELLINGS = {
    pa.null(): "^$",
    pa.int64(): r"^(0|-?[1-9]\d{0,14})?$",
    pa.float64(): r"^(-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d?)?)?$",
}
_WIDTHS = [*_SPELLINGS, pa.string()]


def wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    return max(one, other, key=_WIDTHS.index)


def common_types(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column, in the widest of its types. One that is always empty is text."""
    kinds: dict[str, pa.DataType] = {}
    for field in (field for schema in schemas for field in schema):
        kinds[field.name] = wider(field.type, kinds.get(field.name, pa.null()))
    return pa.schema((name, pa.string() if t == pa.null() else t) for name, t in kinds.items())


def fitting(values: pa.ChunkedArray, least: pa.DataType) -> pa.DataType:
    """The narrowest type, no narrower than `least`, that fits these strings."""
    kinds = _WIDTHS[_WIDTHS.index(least) : -1]
    return next((kind for kind in kinds if _all_spell(values, kind)), pa.string())


def typed(values: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """Convert strings to the field's type. An empty one becomes null, unless that is text."""
    if field.type == pa.string():
        return values
    if not _all_spell(values, field.type):
        raise LateField(
            f"column {field.name!r} holds {field.type} in the first rows, but "
            f"{values[-1].as_py()!r:.60} here. {FULL_SCAN_ADVICE}."
        )
    if field.type == pa.null():
        return pa.chunked_array([pa.nulls(len(values))])
    return pc.if_else(pc.equal(values, ""), None, values).cast(field.type)


def _all_spell(values: pa.ChunkedArray, kind: pa.DataType) -> bool:
    """Whether every string is a value of the type `kind`, or empty."""
    return bool(pc.all(pc.match_substring_regex(values, _SPELLINGS[kind]), min_count=0).as_py())
