"""The parts of a pyarrow expression, which pyarrow itself shows only as abbreviated text."""

import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError


class Field(NamedTuple):
    """A column's name, then the names of any fields inside it."""

    path: tuple[str, ...]


class Literal(NamedTuple):
    """A constant, as an array of one value."""

    value: pa.Array


class Call(NamedTuple):
    """A compute function, with its options as an array of one struct."""

    function: str
    arguments: tuple["Node", ...]
    options: pa.StructArray | None


Node: TypeAlias = Field | Literal | Call


def parse(expression: pc.Expression) -> Node:
    """Read an expression's pickled form: an Arrow file whose metadata lists the parts in order."""
    try:
        _, (serialized,) = expression.__reduce__()
    except pa.ArrowException as error:
        raise ArrowtokError(
            f"The expression cannot be stored ({error}). Refer to columns by name."
        ) from None
    constants = pa.ipc.open_file(serialized).get_batch(0)
    parts = iter(_metadata(constants.schema))

    def node(kind: str, value: str) -> Node:
        if kind == "field_ref":
            return Field((value,))
        if kind == "nested_field_ref":
            return Field(tuple(next(parts)[1] for _ in range(int(value))))
        if kind == "literal":
            return Literal(constants[int(value)])
        arguments, options = [], None
        while (part := next(parts))[0] != "end":
            if part[0] == "options":
                options = constants[int(part[1])]
            else:
                arguments.append(node(*part))
        return Call(value, tuple(arguments), options)

    try:
        return node(*next(parts))
    except RecursionError:
        raise ArrowtokError(
            "The expression is nested too deeply. For many values, use isin."
        ) from None


def uses(node: Node, call: Call | None = None) -> Iterator[tuple[Field, Call | None]]:
    """Each mention of a column, with the call that it is an argument of."""
    if isinstance(node, Field):
        yield node, call
    elif isinstance(node, Call):
        for argument in node.arguments:
            yield from uses(argument, node)


def as_json(node: Node) -> Any:
    """The expression as JSON, by its names and values alone and not by how Arrow stores them."""
    if isinstance(node, Field):
        return {"field": list(node.path)}
    if isinstance(node, Literal):
        return {"value": _spelled(node.value)}
    own = {} if node.options is None else {"options": _spelled(node.options)}
    return {node.function: [as_json(each) for each in node.arguments], **own}


def _spelled(array: pa.Array) -> Any:
    """The type and the values of an array. More than one value gives a digest."""
    kind = array.type
    if pa.types.is_struct(kind):
        return {each.name: _spelled(pc.struct_field(array, [n])) for n, each in enumerate(kind)}
    if is_list_type(kind):
        return [pc.list_value_length(array).to_pylist(), _spelled(array.flatten())]
    if pa.types.is_dictionary(kind):
        return _spelled(array.dictionary_decode())
    if pa.types.is_temporal(kind) and kind.bit_width <= 64:  # Python's times lack nanoseconds.
        array = array.view(pa.int64() if kind.bit_width == 64 else pa.int32())
    values = [ascii(value) for value in array.to_pylist()]
    return [str(kind), values[0] if len(values) == 1 else digest_of(values)]


class _ArrowSchema(ctypes.Structure):
    """The start of the struct of that name in Arrow's C data interface."""

    _fields_ = [(name, ctypes.c_void_p) for name in ("format", "name", "metadata")]


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _metadata(schema: pa.Schema) -> list[tuple[str, str]]:
    """A schema's keys and values in order. `schema.metadata` is a dict, and loses repeated keys."""
    capsule = schema.__arrow_c_schema__()
    at = _ArrowSchema.from_address(_capsule_pointer(capsule, b"arrow_schema")).metadata
    pairs, at, texts = ctypes.c_int32.from_address(at).value, at + 4, []
    for _ in range(2 * pairs):
        size = ctypes.c_int32.from_address(at).value
        texts.append(ctypes.string_at(at + 4, size).decode())
        at += 4 + size
    return list(zip(texts[::2], texts[1::2], strict=True))
