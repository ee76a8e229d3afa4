"""JSON values as Python's parser gives them: their Arrow type, their array, and their text.

So that text can be written again unaltered, a number that is no integer stays as its spelling, in
`bytes`, and an object that repeats a key is a `Repeated`.
"""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from arrowtok.io.readers.lines import Malformed
from arrowtok.io.widening import (
    LARGE_INTEGER,
    MOST_FIELDS,
    TEXT,
    field_count,
    list_of,
    struct_of,
    types_in,
    wider,
)

Row = dict[str, Any]

# pyarrow cannot read Parquet with 50 levels of lists.
MOST_LEVELS = 49
ONE_PER_LINE = "A file must have one whole object on each line, or be one array of objects."
SURROGATE = "a string holds a lone surrogate, which UTF-8 cannot."

_INT64 = range(-(2**63), 2**63)
_MOST_DIGITS = 400  # More than any float has. `int` refuses far longer numbers.
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


@dataclass(frozen=True)
class Repeated:
    """An object that has some key more than once."""

    pairs: list[tuple[str, Any]]

    @property
    def names(self) -> list[str]:
        """The keys that are repeated."""
        return [name for name, count in Counter(n for n, _ in self.pairs).items() if count > 1]


def read_objects(data: bytes, matters: Callable[[str], bool]) -> Iterator[Row]:
    """The object of each line. A column that `matters` may not be repeated."""
    decode = json.JSONDecoder(
        object_pairs_hook=lambda pairs: (
            row if len(row := dict(pairs)) == len(pairs) else Repeated(pairs)
        ),
        parse_int=lambda digits: int(digits) if len(digits) < _MOST_DIGITS else digits.encode(),
        parse_float=str.encode,
        parse_constant=str.encode,
    ).decode
    for line in filter(lambda line: line.strip(b" \t"), data.splitlines()):
        try:
            row = decode(line.decode())
        except RecursionError:
            raise Malformed("this is nested too deeply.") from None
        except ValueError as error:
            detail = re.sub(r": line 1 (column \d+).*", r", \1", str(error))
            raise Malformed(f"this is not valid JSON ({detail}). {ONE_PER_LINE}") from None
        if isinstance(row, Repeated):
            for name in filter(matters, row.names):
                raise Malformed(f"the field {name!r} appears twice.")
            row = dict(row.pairs)
        if not isinstance(row, dict):
            raise Malformed(f"this is not a JSON object. {ONE_PER_LINE}")
        yield row


def by_key(objects: Iterable[Row]) -> dict[str, list[Any]]:
    """The values of each key, in the order in which the keys first appear."""
    values = defaultdict(list)
    for each in objects:
        for name, value in each.items():
            values[name].append(value)
    return values


def is_text(kind: pa.DataType) -> bool:
    return kind == TEXT or isinstance(kind, pa.JsonType)


def is_utf8(text: str) -> bool:
    """Whether a string has no lone surrogate."""
    try:
        text.encode()
    except UnicodeError:
        return False
    return True


def type_of(values: Sequence[Any], known: pa.DataType, level: int = 0) -> pa.DataType:
    """The narrowest type, no narrower than `known`, that holds these values of a column."""
    if is_text(known) or not (values := [each for each in values if each is not None]):
        return known
    kinds, is_new = set(map(type, values)), pa.types.is_null(known)
    if kinds <= {int, bytes}:
        return wider(known, _number_type(values))
    if kinds == {bool}:
        return wider(known, pa.bool_())
    if kinds == {str} and is_utf8("".join(values)):
        return wider(known, pa.string())
    if level < MOST_LEVELS and kinds == {list} and (is_new or pa.types.is_list(known)):
        item = known if is_new else known.value_type
        return list_of(type_of([*chain.from_iterable(values)], item, level + 1))
    if level < MOST_LEVELS and kinds == {dict} and (is_new or pa.types.is_struct(known)):
        fields, old = by_key(values), types_in(known)
        if len(old | fields) <= MOST_FIELDS and is_utf8("".join(fields)):
            kind = struct_of(types_of(fields, old, level + 1))
            return kind if field_count(kind) <= MOST_FIELDS else TEXT
    return TEXT


def types_of(
    fields: Mapping[str, list[Any]], known: Mapping[str, pa.DataType], level: int = 0
) -> dict[str, pa.DataType]:
    """`type_of` for each field. New ones come last."""
    found = {name: type_of(fields[name], known.get(name, pa.null()), level) for name in fields}
    return {**known, **found}


def array_of(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """The array of values that `kind` holds. Keys that it lacks are left out."""
    if is_text(kind):
        return _text_array(values, kind)
    if pa.types.is_floating(kind):
        return pa.array([None if each is None else float(each) for each in values], kind)
    if not pa.types.is_nested(kind):
        return pa.array(values, kind)
    mask = pa.array([each is None for each in values], pa.bool_())
    if pa.types.is_list(kind):
        offsets = pa.array(np.cumsum([0, *(len(each or ()) for each in values)]), pa.int32())
        items = array_of([*chain.from_iterable(filter(None, values))], kind.value_type)
        return pa.ListArray.from_arrays(offsets, items, kind, mask=mask)
    objects = [each or {} for each in values]
    present = set().union(*objects)
    children = [
        array_of([each.get(name) for each in objects], child)
        if name in present
        else pa.nulls(len(values), child)
        for name, child in types_in(kind).items()
    ]
    if not children:
        return pa.array(values, kind)
    return pa.StructArray.from_arrays(children, fields=list(kind), mask=mask)


def _number_type(numbers: Sequence[int | bytes]) -> pa.DataType:
    integers = [each for each in numbers if isinstance(each, int)]
    fractions = [each for each in numbers if isinstance(each, bytes)]
    is_exact = all(each.bit_length() < 1024 and float(each) == each for each in integers)
    if not fractions and min(integers) in _INT64 and max(integers) in _INT64:
        return pa.int64() if is_exact else LARGE_INTEGER
    overflows = any(math.isinf(float(each)) and b"Infinity" not in each for each in fractions)
    return pa.float64() if is_exact and not overflows else TEXT


def _text_array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """JSON text. Steps parse that of `pa.json_()`, so only other text may hold what is unsound."""
    is_parsed = kind != TEXT
    errors = "strict" if is_parsed else "backslashreplace"  # Which is JSON's own escape.
    try:
        texts = [
            None if each is None else _text_of(each, is_parsed).encode(errors=errors)
            for each in values
        ]
    except UnicodeError:
        raise Malformed(SURROGATE) from None
    except RecursionError:
        raise Malformed("this is nested too deeply.") from None
    return pa.array(texts, pa.string()).cast(kind)


def _text_of(value: Any, is_parsed: bool) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if not isinstance(value, Repeated):
        try:
            return _ENCODER.encode(value)
        except TypeError:  # It holds one of those two.
            if isinstance(value, list):
                return f"[{', '.join([_text_of(each, is_parsed) for each in value])}]"
    elif is_parsed:
        raise Malformed(f"the field {value.names[0]!r} appears twice.")
    pairs = value.pairs if isinstance(value, Repeated) else value.items()
    members = [f"{_ENCODER.encode(name)}: {_text_of(each, is_parsed)}" for name, each in pairs]
    return f"{{{', '.join(members)}}}"
