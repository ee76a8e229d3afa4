"""Templates: the order of the texts and special tokens in a row, as post-processors give it."""

from dataclasses import dataclass
from typing import NamedTuple


class Special(NamedTuple):
    """A token that the template inserts."""

    id: int
    type_id: int
    spelling: str


class Slot(NamedTuple):
    """Where the template puts the first (0) or second (1) text."""

    sequence: int
    type_id: int


Template = tuple[Special | Slot, ...]


@dataclass(frozen=True)
class OffsetTrim:
    """Leave the spaces at either end of a token out of its offsets."""

    # Do not trim a single leading space of a text's first token: a pre-tokenizer added it.
    add_prefix_space: bool


def plain_template(*, pair: bool) -> Template:
    """The template with no special tokens: one text, or two with the type ids 0 and 1."""
    return (Slot(0, 0), Slot(1, 1)) if pair else (Slot(0, 0),)
