"""Padding rows that are already encoded, as collators do."""

from collections.abc import Mapping, Sequence
from typing import Any

from arrowtok.core.columns.list_arrays import pad_values
from arrowtok.core.definition import Side
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.engine.layout.resolving import Padding
from arrowtok.errors import ArrowtokError
from arrowtok.settings import check_value, strict_options
from arrowtok.tokenizer.transformers_api.encoding import BatchEncoding
from arrowtok.tokenizer.transformers_api.holder import Holder
from arrowtok.tokenizer.transformers_api.tensors import (
    TensorKind,
    plain_option,
    to_python,
    to_tensor,
)


class Padder(Holder):
    """The mixin for `pad`."""

    __slots__ = ()

    @strict_options
    def pad(
        self,
        encoded_inputs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: Side | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: TensorKind | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Pad rows that are already encoded, as collators do.

        Nothing is cut. Columns that a tokenizer does not make, such as labels, are not padded.

        Args:
            encoded_inputs: One row as a dict, a list of such rows, or a dict of columns. It must
                have "input_ids".
            padding: "longest" (or True), "max_length" or "do_not_pad" (or False).
            max_length: The width for "max_length". By default, `model_max_length`.
            pad_to_multiple_of: Round the width up to a multiple of this.
            padding_side: "right" or "left". By default, the tokenizer's.
            return_attention_mask: Add "attention_mask" if it is missing. By default, if
                `model_input_names` has it.
            return_tensors: "np" or "pt". By default, the kind that the ids came as.
            verbose: Ignored. It is accepted for code written for transformers.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.pad([{"input_ids": [7, 8]}, {"input_ids": [9]}])
            {'input_ids': [[7, 8], [9, 0]], 'attention_mask': [[1, 1], [1, 0]]}
        """
        given = _as_columns(encoded_inputs)
        kind = plain_option(return_tensors) or _tensor_kind(given["input_ids"])
        check_value("return_tensors", kind, TensorKind | None)
        columns = {name: _as_lists(column) for name, column in given.items()}
        single = bool(columns["input_ids"]) and not isinstance(columns["input_ids"][0], list)
        if single:
            columns = {name: [row] for name, row in columns.items()}
        if return_attention_mask is None:
            return_attention_mask = "attention_mask" in self._definition.model_input_names
        if return_attention_mask and "attention_mask" not in columns:
            columns["attention_mask"] = [[1] * len(row) for row in columns["input_ids"]]
        if layout := self._padding(padding, max_length, pad_to_multiple_of, padding_side):
            columns = padded(columns, layout)
        if single:
            columns = {name: rows[0] for name, rows in columns.items()}
        if kind is not None:
            columns = {name: to_tensor(name, rows, kind) for name, rows in columns.items()}
        return BatchEncoding(columns)

    def _padding(
        self, padding: Any, max_length: int | None, multiple: int | None, side: Side | None
    ) -> Padding | None:
        """The padding that `pad`'s arguments ask for, or None."""
        padding = plain_option(padding)
        if padding == "max_length" and not (max_length or self._definition.model_max_length):
            padding = False
        options = EncodeOptions(
            padding=padding or False,
            max_length=max_length,
            pad_to_multiple_of=multiple if padding and padding != "do_not_pad" else None,
            padding_side=side,
            truncation=False,
        )
        return self._encoder.layout(options, pair=False).padding


def padded(columns: dict[str, list[Any]], padding: Padding) -> dict[str, list[Any]]:
    """Pad columns that are lists of lists. Rows longer than a fixed width stay as they are."""
    lengths = [len(row) for row in columns["input_ids"]]
    width = padding.width_for(max(lengths, default=0))
    fills = pad_values(padding.id, padding.type_id)
    result = dict(columns)
    for name in fills.keys() & columns.keys():
        if [len(row) for row in columns[name]] != lengths:
            continue  # It has not one value for each token, so it is left alone.
        pads = ([fills[name]] * (width - length) for length in lengths)
        pairs = zip(columns[name], pads, strict=True)
        result[name] = [pad + row if padding.side == "left" else row + pad for row, pad in pairs]
    return result


def _as_columns(encoded: Any) -> Mapping[str, Any]:
    if not isinstance(encoded, Mapping):
        rows = list(encoded)
        for number, row in enumerate(rows):
            if not isinstance(row, Mapping) or row.keys() != rows[0].keys():
                raise ArrowtokError(
                    f"pad needs dicts with the same keys, and row {number} differs."
                )
        names = rows[0] if rows else ["input_ids"]
        encoded = {name: [row[name] for row in rows] for name in names}
    if "input_ids" not in encoded:
        raise ArrowtokError(f"pad needs 'input_ids', and was given {list(encoded)}.")
    return encoded  # type: ignore[no-any-return]


def _tensor_kind(ids: Any) -> TensorKind | None:
    """The kind of tensor that `ids` or its rows are, or None for lists."""
    first = ids[0] if isinstance(ids, list | tuple) and ids else ids
    kinds: dict[str, TensorKind] = {"numpy": "np", "torch": "pt"}
    return kinds.get(type(first).__module__.partition(".")[0])


def _as_lists(column: Any) -> Any:
    column = to_python(column)
    if not isinstance(column, list | tuple):
        return column
    return [list(row) if isinstance(row, tuple) else to_python(row) for row in column]
