"""What the sources of a mix must agree on: their tokenizer, and their columns."""

import warnings
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from, list_array, number_array
from arrowtok.core.columns.list_arrays import row_lengths
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.finished import columns
from arrowtok.io.finished.columns import IDS, MASK, SEQ_LENGTHS
from arrowtok.io.finished.job import StoredTokenizer
from arrowtok.io.widening import has_text
from arrowtok.kernels.runtime.types import Positions
from arrowtok.streaming.indexed.view import View

SOURCE = "source"


def common_tokenizers(views: Mapping[str, View]) -> tuple[StoredTokenizer, ...]:
    """The tokenizers of the source with the most ids. Each other id must mean the same in them."""
    known = {name: view.tokenizers for name, view in views.items() if view.tokenizers}
    if known and (unknown := [name for name in views if name not in known]):
        _warn(
            f"{unknown[0]!r} records no tokenizer, so its ids are taken to be the others'. If a "
            "step of your own made them, give that step a `tokenizer`."
        )
    if len({tuple(each.digest for each in own) for own in known.values()}) < 2:
        return next(iter(known.values()), ())
    spellings = {n: [each.snapshot.definition.spellings for each in known[n]] for n in known}
    widest = max(known, key=lambda name: len(spellings[name][0]))
    for name in known:
        for own, all_ids in zip(spellings[name], spellings[widest], strict=False):
            if (id := next((id for id in own if own[id] != all_ids.get(id)), None)) is not None:
                raise ArrowtokError(
                    f"{name!r} and {widest!r} were written with different tokenizers: id {id} is "
                    f"{own[id]!r:.40} in one and {all_ids.get(id)!r:.40} in the other. Tokenize "
                    "both with one."
                )
    return known[widest]


def common_schema(views: Mapping[str, View]) -> pa.Schema:
    """Every source's columns, and `SOURCE`. Only a mask or a side column may be missing in some."""
    for name, view in views.items():
        for column in (*columns.token_columns(view.schema), SEQ_LENGTHS):
            lacking = [other for other in views if column not in views[other].schema.names]
            if lacking and column != MASK and name not in lacking:
                raise ArrowtokError(
                    f"{name!r} has the column {column!r}, and {lacking[0]!r} does not. Write both "
                    "with the same token columns; run(data, ...) takes remove_columns."
                )
        if SOURCE in view.schema.names and not view.sources:
            _warn(f"The column {SOURCE!r} of {name!r} is replaced by that name in the mix.")
    fields = []
    names = dict.fromkeys(name for view in views.values() for name in view.schema.names)
    for name in (name for name in names if name != SOURCE):
        own = [view.schema.field(name) for view in views.values() if name in view.schema.names]
        if (kind := _common_type(own)) is not None:
            notes = own[0].metadata  # They may mark the column as JSON text.
            is_shared = all(field.metadata == notes for field in own)
            fields.append(pa.field(name, kind, metadata=notes if is_shared else None))
        else:
            kinds = " and ".join(dict.fromkeys(str(field.type) for field in own))
            _warn(f"The column {name!r} is left out of the mix, since it holds {kinds}.")
    return pa.schema([*fields, pa.field(SOURCE, pa.string())])


def take_as(view: View, name: str, rows: Positions, schema: pa.Schema) -> pa.RecordBatch:
    """Rows of the source `name`, with columns of the mix."""
    wanted = {*schema.names, *[IDS] * (MASK in schema.names)} - {SOURCE}
    own = pa.schema([field for field in view.schema if field.name in wanted])
    taken = view.take(rows, own) if len(own) else None

    def column(field: pa.Field) -> pa.Array:
        if field.name == SOURCE:
            return pa.repeat(name, len(rows))
        if taken is not None and field.name in own.names:
            return taken[field.name]
        if taken is not None and field.name == MASK:
            # Packed rows may end in padding that only their `seq_lengths` show.
            lengths = row_lengths(taken[IDS])
            mask = columns.leading_flags(view.lengths(rows), lengths).view(np.int8)
            return list_array(number_array(mask), bounds_from(lengths))
        return pa.nulls(len(rows), field.type)

    return pa.record_batch([column(field).cast(field.type) for field in schema], schema=schema)


def _common_type(fields: list[pa.Field]) -> pa.DataType | None:
    """A type that holds the values of all these fields."""
    if len({has_text(field) for field in fields if field.type != pa.null()}) > 1:
        return None  # Only the strings in JSON text have quotes.
    try:
        schemas = [pa.schema([field]) for field in fields]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        return None


def _warn(message: str) -> None:
    warnings.warn(message, ArrowtokWarning, stacklevel=5)
