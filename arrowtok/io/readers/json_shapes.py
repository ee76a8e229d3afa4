"""The Arrow type that holds some JSON values as they were written."""

import re
from typing import Any

import pyarrow as pa

# A fraction comes as its spelling, in bytes.
_SCALARS = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), bytes: pa.float64()}
_INT64 = range(-(2**63), 2**63)
# Every row pays for each field of a struct, and Parquet's readers refuse deep ones.
_MOST_FIELDS, _MOST_LEVELS = 128, 24
# An outermost object with one of these keys is a message.
_SPEAKER_KEYS = frozenset(("role", "from"))
_NOT_PROSE = re.compile(r"\s*(?:[\[{]|(?:null)?\Z)")


class Shape:
    """What the values at one place in a file's rows have in common.

    Its `type` is the one that pyarrow would choose, but with JSON text for each part which that
    would change or refuse: values of several types, such as 20 and 7.5, and objects that differ in
    the order of their keys or that hold a null, which a struct cannot tell from an absent key. A
    message's own keys are looked up by name, so there order and nulls do not count.
    """

    def __init__(self, level: int = 0, *, is_outermost: bool = True) -> None:
        self._level, self._is_outermost = level, is_outermost
        # The values' Python type: None before the first, and `object` once only text holds them.
        self._kind: Any = None
        self._item: Shape | None = None
        # Each field's position and shape, in the order in which they first appeared.
        self._members: dict[str, tuple[int, Shape]] = {}
        self._has_prose = False

    @property
    def type(self) -> pa.DataType:
        if self._kind is None:
            return pa.null()
        if self._item is not None:
            return pa.list_(self._item.type)
        if self._members:  # Parquet cannot hold a struct without any.
            return pa.struct((name, shape.type) for name, (_, shape) in self._members.items())
        return _SCALARS.get(self._kind, pa.json_())

    @property
    def is_plain(self) -> bool:
        """Whether the values are scalars of one type, such as no later list is likely to join."""
        return self._has_prose if self._kind is str else self._kind in _SCALARS

    @property
    def is_nested(self) -> bool:
        """Whether they are arrays, objects or of several types."""
        return not (self.is_plain or self.is_open)

    @property
    def is_open(self) -> bool:
        """Whether they tell nothing yet: nulls, or strings that may stand for JSON values."""
        return self._kind in (None, str) and not self._has_prose

    def add(self, value: Any) -> None:
        if value is None or self._kind is object:
            return
        if self._kind is None:
            self._kind = type(value)
        if self._kind is not type(value) or self._level > _MOST_LEVELS or not self._holds(value):
            self._kind, self._item, self._members = object, None, {}

    def _holds(self, value: Any) -> bool:
        """Take in a value of this shape's kind, and say whether Arrow's own type still does."""
        if self._kind is str:
            self._has_prose = self._has_prose or not _NOT_PROSE.match(value)
        elif self._kind is list:
            self._item = self._item or Shape(self._level + 1, is_outermost=self._is_outermost)
            for item in value:
                self._item.add(item)
        elif self._kind is dict:
            return self._holds_object(value)
        return self._kind is not int or value in _INT64

    def _holds_object(self, value: dict[str, Any]) -> bool:
        is_message, last = self._is_outermost and not _SPEAKER_KEYS.isdisjoint(value), -1
        for name, each in value.items():
            if name not in self._members:
                if len(self._members) == _MOST_FIELDS or not name.isprintable():
                    return False
                self._members[name] = len(self._members), Shape(self._level + 1, is_outermost=False)
            position, shape = self._members[name]
            if not is_message and (each is None or position < last):
                return False
            shape.add(each)
            last = position
        return True
