"""The conditions of a recipe's `Filter`: data, from which an expression is built."""

import datetime
import operator as op
from functools import reduce
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.errors import ArrowtokError
from arrowtok.settings import check_choice, check_value, settings

_COMPARISONS = {"==": op.eq, "!=": op.ne, "<": op.lt, "<=": op.le, ">": op.gt, ">=": op.ge}
_LENGTHS = {"characters": pc.utf8_length, "bytes": pc.binary_length, "tokens": pc.list_value_length}
_OPERATORS = (*_COMPARISONS, "in", "not in", "is null", "is not null")
_VALUE = str | int | float | bool | datetime.date | datetime.time


def all_of(conditions: list[Any]) -> pc.Expression:
    """The expression that is true where every condition holds."""
    is_list = isinstance(conditions, list) and all(isinstance(each, dict) for each in conditions)
    if not is_list or not conditions:
        raise ArrowtokError(
            'conditions must be a list of tables, such as [{ column = "score", operator = ">", '
            f"value = 3 }}], not {conditions!r:.80}."
        )
    expressions = []
    for index, table in enumerate(conditions):
        try:
            expressions.append(Condition(**table).expression())
        except (ArrowtokError, pa.ArrowException, OverflowError) as error:
            raise ArrowtokError(f"conditions.{index}: {error}") from None
    return reduce(op.and_, expressions)


@settings
class Condition:
    """One test of a column, or of its length. A null passes only "is null"."""

    column: str
    operator: str
    value: Any = None
    length: Literal["characters", "bytes", "tokens"] | None = None

    def expression(self) -> pc.Expression:
        check_choice("operator", self.operator, _OPERATORS)
        subject = pc.field(self.column)
        if self.length:
            subject = _LENGTHS[self.length](subject)
        if self.operator in _COMPARISONS:
            self._check(self.value)
            return _COMPARISONS[self.operator](subject, self.value)
        if self.operator.endswith("null"):
            if self.value is not None:
                raise ArrowtokError(f"The operator {self.operator!r} takes no value.")
            return subject.is_null() if self.operator == "is null" else subject.is_valid()
        if not isinstance(self.value, list) or not self.value:
            raise ArrowtokError(f"The operator {self.operator!r} needs a list of values.")
        for value in self.value:
            self._check(value)
        is_listed = subject.isin(self.value)
        return is_listed if self.operator == "in" else ~is_listed & subject.is_valid()

    def _check(self, value: Any) -> None:
        check_value("value", value, int if self.length else _VALUE)
