"""The step that builds a text column from other columns."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from string import Formatter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.text import is_text_type, require_column, text_array
from arrowtok.engine.layout.options import Nulls
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.settings import check_value, settings
from arrowtok.steps.builtin import BuiltinStep, Longest
from arrowtok.steps.builtin.tokenizing import naming
from arrowtok.steps.output import Output, row_bytes

_BRACES = "A field is a column's name in braces. For a brace itself, write {{ or }}."
_NOTHING = pa.scalar("", pa.large_string())
_PRINTABLE = (
    *(pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean),
    *(pa.types.is_date, pa.types.is_time, pa.types.is_timestamp, is_text_type),
)


@settings
class FormatText(BuiltinStep):
    """A step that builds a text column from other columns, by a template.

    Args:
        template: Text in which `{name}` stands for the column of that name, and `{{` and `}}` for
            braces. Numbers, booleans and dates are written out. A value is never a template.
        column: The column to write.
        if_empty: For a column's name, the template for the rows in which it is empty or null. If
            several apply to a row, the first is used.
        nulls: A null in a field of the row's template is an "error". Or else "keep" makes the
            text null, "empty" takes the field for "", and "drop" leaves the row out.

    Example:
        >>> step = FormatText("{task}: {input}", column="prompt", if_empty={"input": "{task}."})
        >>> step({"task": ["Add", "Sing"], "input": ["1, 2", None]})["prompt"]
        ['Add: 1, 2', 'Sing.']
    """

    template: str
    _: KW_ONLY
    column: str = "text"
    if_empty: Mapping[str, str] | tuple[tuple[str, str], ...] | None = None
    nulls: Nulls = "error"

    def __post_init__(self) -> None:
        try:
            # Pairs cannot change, and their order counts in fingerprints.
            pairs = tuple(dict({} if self.if_empty is None else self.if_empty).items())
        except (TypeError, ValueError):
            raise ArrowtokError(
                f"if_empty must map column names to templates, not {self.if_empty!r:.80}."
            ) from None
        for name, template in pairs:
            check_value("Each name in if_empty", name, str)
            check_value("Each template in if_empty", template, str)
        object.__setattr__(self, "if_empty", pairs or None)
        self._columns_read  # noqa: B018  # Faulty templates raise now.
        if not self._usual.fields:
            raise ArrowtokError(f"The template {self.template!r:.80} has no field. {_BRACES}")

    @cached_property
    def _usual(self) -> "_Template":
        return _Template.parse(self.template)

    @cached_property
    def _others(self) -> dict[str, "_Template"]:
        return {name: _Template.parse(each) for name, each in dict(self.if_empty or ()).items()}

    @cached_property
    def _columns_read(self) -> tuple[str, ...]:
        others = (name for each in self._others.values() for name in each.fields)
        return tuple(dict.fromkeys([*self._usual.fields, *self._others, *others]))

    @property
    def columns_written(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.column,)

    def _check(self, schema: pa.Schema) -> None:
        for name in self._columns_read:
            owner = name.partition(".")[0]
            is_plain = owner in schema.names and not pa.types.is_struct(
                require_column(schema, owner)
            )
            if is_plain and name not in schema.names:
                raise ArrowtokError(
                    f"The field {{{name}}} uses attribute access, which FormatText does not offer: "
                    f"column {owner!r} is not a struct."
                )
            kind = require_column(schema, name)
            if not any(fits(_value_type(kind)) for fits in _PRINTABLE):
                raise ArrowtokError(f"Column {name!r} holds {kind}, not text, numbers or dates.")

    def _output_bytes(self, batch: pa.RecordBatch | pa.Table, longest: Longest) -> Positions:
        self._check(batch.schema)
        templates = (self._usual, *self._others.values())
        repeats = max(each.fields.count(name) for each in templates for name in each.fields)
        own = max(len("".join(each.literals).encode()) for each in templates)
        return row_bytes(batch.select(self._columns_read)) * repeats + own

    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        self._check(batch.schema)
        values = {name: _as_text(batch, name) for name in self._columns_read}
        texts = self._texts(values)
        # A null that is kept is counted by the step that tokenizes it.
        counts = {} if self.nulls == "keep" else {"null_rows": texts.null_count}
        rows = None
        if self.nulls == "drop":
            rows, texts = np.flatnonzero(np.asarray(texts.is_valid())), texts.drop_null()
        elif texts.null_count and self.nulls == "empty":
            texts = self._texts({name: each.fill_null("") for name, each in values.items()})
        elif texts.null_count and self.nulls == "error":
            raise self._null_error(values, pc.index(texts.is_null(), True).as_py())
        return Output({self.column: texts.cast(pa.string())}, rows, counts=counts)

    def _texts(self, values: Mapping[str, pa.Array]) -> pa.Array:
        """Each row's text, or null where a field of its template is."""
        texts = self._usual.filled(values)
        for name, template in reversed(self._others.items()):
            is_empty = pc.equal(values[name], _NOTHING).fill_null(True)
            texts = pc.if_else(is_empty, template.filled(values), texts)
        return texts

    def _null_error(self, values: Mapping[str, pa.Array], row: int) -> RowError:
        own = {name: column[row].as_py() for name, column in values.items()}
        template = next((each for n, each in self._others.items() if not own[n]), self._usual)
        name = next(name for name in template.fields if own[name] is None)
        cause = (
            "the value is null. Give such rows their own template with if_empty, or pass "
            "nulls='empty', 'keep' or 'drop'."
        )
        return RowError(row, cause, f"column {name!r}")


class _Template(NamedTuple):
    """A parsed template: its fields, and the text before, between and after them."""

    literals: list[str]
    fields: list[str]

    @classmethod
    def parse(cls, template: str) -> "_Template":
        try:
            template.encode()
            parts = list(Formatter().parse(template))
        except ValueError as error:
            raise ArrowtokError(f"The template {template!r:.80}: {error}. {_BRACES}") from None
        literals, fields = [""], []
        for literal, name, spec, conversion in parts:
            literals[-1] += literal
            if name is None:
                continue
            faults = {
                "a format spec": spec,
                "a conversion": conversion,
                "indexing": "[" in name,
                "no name": not name,
            }
            if fault := next((each for each, is_there in faults.items() if is_there), None):
                raise ArrowtokError(
                    f"The template {template!r:.80} has a field with {fault}, at {name!r}. "
                    f"{_BRACES}"
                )
            fields.append(name)
            literals.append("")
        return cls(literals, fields)

    def filled(self, values: Mapping[str, pa.Array]) -> pa.Array | pa.Scalar:
        first, *others = (pa.scalar(each, pa.large_string()) for each in self.literals)
        rest = zip(map(values.get, self.fields), others, strict=True)
        return pc.binary_join_element_wise(first, *(x for pair in rest for x in pair), _NOTHING)


def _value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _as_text(batch: pa.RecordBatch, name: str) -> pa.Array:
    column, kind = batch[name], _value_type(batch[name].type)
    if is_text_type(kind):
        with naming(name):
            return text_array(column)
    column = column.cast(kind)
    texts = column.cast(pa.large_string())
    if not pa.types.is_float64(kind):
        return texts
    # One fraction makes a column floats, and Arrow would give its long integers an exponent.
    is_whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
    whole = pc.if_else(is_whole, column, 0.0).cast(pa.int64())
    return pc.if_else(is_whole, whole.cast(pa.large_string()), texts)
