"""The `behavior` option: whether a delimiter is dropped, stands alone or joins a neighbour."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from arrowtok.core.component import JsonForm
from arrowtok.kernels.runtime.types import Flags

Behavior: TypeAlias = Literal[
    "removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"
]

_JOINED = {
    "merged_with_previous": [(0, 1)],
    "merged_with_next": [(1, 0)],
    "contiguous": [(0, 0), (1, 1)],
}
_IN_JSON = {behavior: behavior.title().replace("_", "") for behavior in get_args(Behavior)}
_FROM_JSON = {spelling: behavior for behavior, spelling in _IN_JSON.items()}
# Anything else is passed on, for the constructor to refuse by name.
AS_BEHAVIOR = JsonForm(write=_IN_JSON.get, read=lambda given: _FROM_JSON.get(str(given), given))


def keeps_and_joins(behavior: Behavior) -> tuple[Flags, Flags]:
    """A behavior as two tables, indexed by 0 for text and 1 for a delimiter.

    `keeps[part]` is whether it is kept, and `joins[left, right]` whether the two form one word.
    """
    joins = np.zeros((2, 2), np.bool_)
    for pair in _JOINED.get(behavior, ()):
        joins[pair] = True
    return np.array([True, behavior != "removed"]), joins
