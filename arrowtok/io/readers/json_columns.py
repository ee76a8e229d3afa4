"""The columns of JSON rows: which are wanted, their types, and what is wrong when those differ."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.nested import field_paths, overlaps
from arrowtok.io.names import holders
from arrowtok.io.readers.json_values import (
    MOST_LEVELS,
    SURROGATE,
    Repeated,
    Row,
    by_key,
    is_text,
    is_utf8,
    type_of,
)
from arrowtok.io.readers.lines import Malformed
from arrowtok.io.widening import MOST_FIELDS, TEXT, settled, struct_of, types_in

# A column's name, and then those of the fields on the way into it.
Path = tuple[str, ...]

_WORDS = {str: "string", int: "number", bytes: "number", bool: "boolean", list: "array"}


@dataclass(frozen=True)
class Names:
    """Names of columns, or with dots of fields. They are compared after `fold`."""

    given: frozenset[str]
    fold: Callable[[str], str] = str

    @cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(self._name(name.split(".")) for name in self.given)

    def touches(self, path: Path) -> bool:
        """Whether the field at `path` is one of these, is inside one, or holds one."""
        return overlaps(self._name(path), self._folded)

    def covers(self, path: Path) -> bool:
        """Whether it is one of these, or inside one."""
        return not self._folded.isdisjoint(holders(self._name(path)))

    def absent(self, types: Mapping[str, pa.DataType]) -> list[str]:
        """Those that these columns lack."""
        found = {self._name(path.split(".")) for path in field_paths(struct_of(types))}
        return sorted(name for name in self.given if self._name(name.split(".")) not in found)

    def chosen(self, values: list[Any], path: Path) -> list[Any]:
        """The values of the field at `path`, with only what leads to these."""
        if self.covers(path):
            return values
        objects = [self._object(each, path) for each in values]
        inner = {
            name: iter(self.chosen(own, (*path, name)))
            for name, own in by_key(filter(None, objects)).items()
            if self.touches((*path, name))
        }
        return [
            each and {key: next(inner[key]) for key in each if key in inner} for each in objects
        ]

    def names_every_key(self, kind: pa.DataType, path: Path) -> bool:
        """Whether no key that the type at `path` lacks can be among these."""
        if self.covers(path) or not pa.types.is_struct(kind):
            return not _has_struct(kind)
        return all(
            self.names_every_key(each, (*path, name)) for name, each in types_in(kind).items()
        )

    def _name(self, path: Sequence[str]) -> str:
        return ".".join(map(self.fold, path))

    def _object(self, value: Any, path: Path) -> Row | None:
        """A value on the way to one of these, if it is an object."""
        if not isinstance(value, Repeated):
            return value if isinstance(value, dict) else None
        for name in value.names:
            if self.touches((*path, name)):
                raise Malformed(f"the field {name!r} appears twice.")
        return dict(value.pairs)


def new_text(old: pa.DataType, new: pa.DataType, path: Path) -> Iterator[tuple[Path, pa.DataType]]:
    """Each place at which `new` is JSON text and the narrower `old` is not, with its old type."""
    if old == new:
        return
    if new == TEXT:
        yield path, old
    elif pa.types.is_list(new):
        yield from new_text(old.value_type if pa.types.is_list(old) else old, new.value_type, path)
    before = types_in(old)
    for name, kind in types_in(new).items():
        yield from new_text(before.get(name, pa.null()), kind, (*path, name))


def require_typed(
    columns: Mapping[str, list[Any]],
    old: Mapping[str, pa.DataType],
    new: Mapping[str, pa.DataType],
    read: Names,
) -> None:
    """Raise if these values turn what steps `read` into JSON text, which they do not expect."""
    for name, values in columns.items():
        for path, before in new_text(old.get(name, pa.null()), new[name], (name,)):
            if read.touches(path):
                raise Malformed(_why_text(".".join(path), _at(values, new[name], path[1:]), before))


def what_is_late(
    old: Mapping[str, pa.DataType], new: Mapping[str, pa.DataType], path: Path = ()
) -> Iterator[str]:
    """Each way in which the types `new` go beyond the schema's `old` ones."""
    for name, kind in new.items():
        known, field = old.get(name), f"the field {'.'.join((*path, name))!r}"
        while isinstance(known, pa.ListType) and pa.types.is_list(kind):
            known, kind = known.value_type, kind.value_type
        if known is None:
            yield f"{field} is not in the first rows."
        elif pa.types.is_struct(known) and pa.types.is_struct(kind):
            yield from what_is_late(types_in(known), types_in(kind), (*path, name))
        elif pa.types.is_null(known) and known != kind:
            yield f"{field} is null in the first rows, but has a value here."
        elif known != settled(kind):
            yield f"{field} holds {_word_for(known)}s in the first rows, which this does not fit."


def _has_struct(kind: pa.DataType) -> bool:
    while pa.types.is_list(kind):
        kind = kind.value_type
    return pa.types.is_struct(kind) or is_text(kind)


def _at(values: list[Any], kind: pa.DataType, path: Path) -> list[Any]:
    """The values at `path`, but for nulls, in a column of the type `kind`."""
    values = [each for each in values if each is not None]
    if pa.types.is_list(kind):
        return _at([*chain.from_iterable(values)], kind.value_type, path)
    if not path:
        return values
    return _at([each.get(path[0]) for each in values], kind.field(path[0]).type, path[1:])


def _word_for(kind: pa.DataType) -> str:
    words = {pa.bool_(): "boolean", pa.int64(): "integer", pa.string(): "string"}
    nested = "array" if pa.types.is_list(kind) else "object"
    return nested if pa.types.is_nested(kind) else words.get(kind, "number")


def _why_text(name: str, values: list[Any], known: pa.DataType) -> str:
    """Why no other type holds the last of these values of a field, beside those before it."""
    words = [_WORDS.get(type(each), "object") for each in values]
    earlier = words[0] if pa.types.is_null(known) else _word_for(known).replace("integer", "number")
    if other := next((word for word in words if word != earlier), None):
        return f"the field {name!r} is of type {other} here, but {earlier} elsewhere."
    if isinstance(value := values[-1], Repeated):
        return f"the field {value.names[0]!r} appears twice."
    if earlier == "string" or (earlier == "object" and not is_utf8("".join(value))):
        return SURROGATE
    if earlier == "number":
        number = value.decode() if isinstance(value, bytes) else str(value)
        beside = "" if type_of([value], pa.null()) == TEXT else ", or a number before it,"
        return f"in the field {name!r}, {number:.40}{beside} would be rounded."
    return (
        f"the field {name!r}, which a step reads, has over {MOST_FIELDS:,} keys or {MOST_LEVELS} "
        "levels. Name just the fields that are needed in input_columns, with dots."
    )
