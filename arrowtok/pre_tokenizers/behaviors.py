"""What may become of a delimiter."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from arrowtok.core.component import Json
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


def keeps_and_joins(behavior: Behavior) -> tuple[Flags, Flags]:
    """With 0 for text and 1 for a delimiter: which are kept, and which `[left, right]` unite."""
    joins = np.zeros((2, 2), np.bool_)
    for pair in _JOINED.get(behavior, ()):
        joins[pair] = True
    return np.array([True, behavior != "removed"]), joins


def with_json_behavior(own: Json) -> Json:
    return {**own, "behavior": _IN_JSON[own["behavior"]]}


def with_python_behavior(own: Json) -> Json:
    for behavior, spelling in _IN_JSON.items():
        if own.get("behavior") == spelling:
            return {**own, "behavior": behavior}
    return own
