"""What post-processors share."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import allocate, bounds_from, list_array, number_array
from arrowtok.core.columns.given_lists import read_ids
from arrowtok.core.roles import PostProcessor
from arrowtok.core.template import Slot, Special, Template, plain_template
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.batch.rows import fill_rows


class Processor(PostProcessor):
    """The base of all post-processors, which lets them be called alone on lists of ids."""

    def _apply(self, column: Any) -> pa.ListArray:
        values, given, valid = read_ids(column)
        if len(values) and pc.max(pc.abs(values)).as_py() > np.iinfo(np.int32).max:
            raise ArrowtokError("Ids must fit in 32 bits.")
        ids = values.to_numpy().astype(np.int32)
        template = self._wrap(plain_template(pair=False))
        texts = np.array([0 if isinstance(item, Slot) else -1 for item in template])
        constants = np.array(
            [*(item.id if isinstance(item, Special) else 0 for item in template), 0]
        )
        starts, lengths = given[np.newaxis, :-1], np.diff(given)[np.newaxis]
        sizes = lengths[0] * (texts == 0).sum() + (texts < 0).sum()
        bounds = bounds_from(sizes if valid is None else sizes * valid)
        out = allocate(bounds[-1], np.int32)
        fill_rows(out, bounds, np.zeros_like(sizes), False, starts, lengths, texts, constants, ids)
        return list_array(number_array(out), bounds, valid)


def texts_of(inner: Template) -> list[Template]:
    """Split a template into one part for each text, with the special tokens it already has."""
    slots = [index for index, item in enumerate(inner) if isinstance(item, Slot)]
    if len(slots) == 1:
        return [inner]
    # What stands between two texts closes the first if it shares its type id.
    first, end = inner[slots[0]], slots[0] + 1
    if end < slots[1] and inner[end].type_id == first.type_id:
        end += 1
    return [inner[:end], inner[end:]]


def with_type(items: Template, type_id: int) -> Template:
    """The same items, all with `type_id`."""
    return tuple(item._replace(type_id=type_id) for item in items)


def spelling_and_id(name: str, value: Any) -> tuple[str, int]:
    """Check that the option `name` is a token and its id, in either order, and return them so."""
    match value:
        case [str(spelling), int(id)] | [int(id), str(spelling)] if 0 <= id < 2**31:
            return spelling, id
    raise ArrowtokError(
        f"{name} must be a token and its id, such as ('[SEP]', 102), not {value!r}."
    )
