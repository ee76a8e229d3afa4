"""The step that keeps the rows for which an expression is true."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.nested import exposed
from arrowtok.core.columns.text import is_text_type, require_column
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.settings import settings
from arrowtok.steps.builtin import BuiltinStep, Longest
from arrowtok.steps.expression_tree import Call, Field, Literal, Node, as_json, parse, uses
from arrowtok.steps.output import Output
from arrowtok.steps.protocol import Step

_ORDERINGS = {"less", "less_equal", "greater", "greater_equal"}
_COMPARISONS = {*_ORDERINGS, "equal", "not_equal"}
_NULL_TESTS = {"is_null", "is_valid"}
_LOGIC = {"and_kleene", "or_kleene", "invert"}
_ARITHMETIC = re.compile(r"(add|subtract|multiply|divide|negate|abs)(_checked)?|round|is_nan")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
# From here on, not every whole number is a float.
_EXACT_FLOATS = 2**53


@settings
class Filter(BuiltinStep):
    """A step that keeps the rows for which an expression is true, in their order.

    A row for which it is null is dropped, and a comparison with a null is null. A text column
    that is compared with a number, a boolean or a date is parsed as such, with "" as null.

    Args:
        expression: A `pyarrow.compute` expression. "meta.score" names a field of a struct.

    Example:
        >>> import pyarrow.compute as pc
        >>> step = Filter((pc.field("score") > 3) & (pc.utf8_length(pc.field("text")) > 1))
        >>> step({"text": ["a", "bb", "cc", "dd"], "score": [5, 4, 3, None]})["text"]
        ['bb']
    """

    expression: Any

    def __post_init__(self) -> None:
        if not isinstance(self.expression, pc.Expression):
            raise ArrowtokError(
                "Filter takes an expression, such as pyarrow.compute.field('score') > 3, not "
                f"{self.expression!r:.80}."
            )
        if not self._columns_read:
            raise ArrowtokError(f"The filter {self._shown} names no column.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Filter) and self._settings_as_json == other._settings_as_json

    def __hash__(self) -> int:
        return hash(repr(self._settings_as_json))

    @property
    def columns_as_text(self) -> list[str]:
        """The columns that it uses as text, which a format without types must not make numbers."""
        return [f.path[0] for f, call in self._uses if _wanted_type(f, call) == pa.string()]

    def after(self, earlier: Sequence[Step]) -> Step:
        for field, call in self._uses:
            writers = [step for step in earlier if field.path[0] in step.columns_written]
            is_padded = writers and writers[-1].pad_token_id is not None
            if is_padded and call and call.function == "list_value_length":
                raise ArrowtokError(
                    f"Filter tests the length of {field.path[0]!r}, which would count its padding. "
                    "Tokenize without padding, filter, and then tokenize with it."
                )
        return self

    def describe(self) -> dict[str, Any] | None:
        return None if self._is_overridden else self._settings_as_json

    @cached_property
    def _settings_as_json(self) -> dict[str, Any]:
        return {"expression": as_json(self._tree), "behaviour": self._behaviour}

    def _settings(self) -> dict[str, Any]:
        return {"expression": self.expression}  # `!=` on an expression gives another.

    @cached_property
    def _tree(self) -> Node:
        return parse(self.expression)

    @cached_property
    def _uses(self) -> list[tuple[Field, Call | None]]:
        return list(uses(self._tree))

    @cached_property
    def _columns_read(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(field.path[0] for field, _ in self._uses))

    @property
    def _shown(self) -> str:
        return " ".join(f"{self.expression!s:.200}".split())

    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        for name in dict.fromkeys(".".join(field.path) for field, _ in self._uses):
            require_column(exposed(batch, [name]).schema, name)
        self._check(batch.schema)
        table = pa.table({name: self._operand(batch, name) for name in self._columns_read})
        plan = [
            acero.Declaration("table_source", acero.TableSourceNodeOptions(table)),
            acero.Declaration("project", acero.ProjectNodeOptions([self.expression])),
        ]
        try:
            # One thread keeps the rows in order.
            keep = acero.Declaration.from_sequence(plan).to_table(use_threads=False)[0]
        except pa.ArrowException as error:
            types = ", ".join(f"{name!r} ({batch[name].type})" for name in self._columns_read)
            cause = str(error).partition("\n")[0]
            raise ArrowtokError(f"The filter {self._shown} fails on {types}: {cause}.") from None
        if keep.type != pa.bool_():
            raise ArrowtokError(f"The filter {self._shown} gives {keep.type}, not true or false.")
        return Output({}, np.flatnonzero(keep.fill_null(False).to_numpy()))

    def _operand(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        """A column in a type that the expression's functions take."""
        column = batch[name]
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        own = [(field, call) for field, call in self._uses if field.path == (name,)]
        wanted = [kind for use in own if (kind := _wanted_type(*use, batch.schema)) is not None]
        if pa.types.is_null(column.type):
            return column.cast(wanted[0]) if wanted else column
        if pa.types.is_integer(column.type) and any(map(_has_fraction, (c for _, c in own))):
            return column.cast(pa.float64(), safe=False)  # Arrow might pick float32, and overflow.
        if not is_text_type(column.type):
            return column
        if any(_orders_as_text(*use, batch.schema) for use in own):
            raise ArrowtokError(
                f"Column {name!r} holds text, so the filter {self._shown} would put '10' before "
                "'9'. Write numbers without quotes, or say which order you mean with "
                ".cast('float64') or .cast('string') on the column."
            )
        column = column.cast(pa.large_string())
        if not wanted or pa.string() in wanted or pa.types.is_nested(wanted[0]):
            return column
        return _parsed(column, pa.int64() if pa.int64() in wanted else wanted[0], name)


def _others(field: Field, call: Call) -> Iterator[Node]:
    """What a column is compared with."""
    if call.function == "is_in" and call.options is not None:
        yield Literal(call.options.field("value_set").flatten())
    elif call.function in _COMPARISONS:
        yield from (each for each in call.arguments if each is not field)


def _wanted_type(
    field: Field, call: Call | None, schema: pa.Schema | None = None
) -> pa.DataType | None:
    """The type that one use of a column asks for, if it tells."""
    if call is None or call.function in _LOGIC:
        return pa.bool_()
    if _ARITHMETIC.fullmatch(call.function):
        return pa.float64()
    if call.function.startswith("list_"):
        return pa.list_(pa.null())
    if call.function == "cast" and call.options is not None:
        kind = call.options.field("to_type").type
        return pa.string() if is_text_type(kind) else kind
    for other in _others(field, call):
        if isinstance(other, Literal):
            return _type_to_compare(other.value)
        kind = _column_type(other, schema)
        return None if is_text_type(kind) else _type_to_compare(pa.nulls(0, kind))
    return None if call.function in _NULL_TESTS else pa.string()


def _type_to_compare(values: pa.Array) -> pa.DataType | None:
    """The type in which text is compared with these values."""
    kind = values.type
    if is_text_type(kind):
        return None if pa.types.is_null(kind) else pa.string()
    if pa.types.is_integer(kind):
        ends = pc.min_max(values).as_py().values()
        return pa.int64() if any(abs(end or 0) >= _EXACT_FLOATS for end in ends) else pa.float64()
    return pa.float64() if pa.types.is_floating(kind) else kind


def _column_type(node: Node, schema: pa.Schema | None) -> pa.DataType:
    """The type of a node that is a whole column, or else the null type."""
    is_column = schema is not None and isinstance(node, Field) and len(node.path) == 1
    return schema.field(node.path[0]).type if is_column else pa.null()  # type: ignore[union-attr]


def _has_fraction(call: Call | None) -> bool:
    """Whether a call compares with a floating-point constant."""
    arguments = call.arguments if call and call.function in _COMPARISONS else ()
    return any(isinstance(n, Literal) and pa.types.is_floating(n.value.type) for n in arguments)


def _orders_as_text(field: Field, call: Call | None, schema: pa.Schema) -> bool:
    """Whether a text column is ordered against another, or against a number in quotes."""
    for other in _others(field, call) if call and call.function in _ORDERINGS else ():
        if isinstance(other, Literal):
            return is_text_type(other.value.type) and bool(_NUMBER.fullmatch(str(other.value[0])))
        kind = _column_type(other, schema)
        return is_text_type(kind) and not pa.types.is_null(kind)
    return False


def _parsed(texts: pa.Array, kind: pa.DataType, name: str) -> pa.Array:
    """Text as numbers, booleans or times. The first value that is none is an error."""
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    try:
        return texts.cast(kind)
    except pa.ArrowNotImplementedError:
        return texts  # The expression then names the clash.
    except pa.ArrowInvalid:
        row, end = 0, len(texts)
    while end - row > 1:
        middle = (row + end) // 2
        try:
            texts[row:middle].cast(kind)
            row = middle
        except pa.ArrowInvalid:
            end = middle
    cause = (
        f"the filter needs {'a number' if kind == pa.float64() else kind} here, not the text "
        f"{texts[row].as_py()!r:.60}. Compare the column with text, or drop such rows first."
    )
    raise RowError(row, cause, f"column {name!r}")
