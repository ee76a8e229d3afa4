"""Post-processors one after another."""

from collections.abc import Iterable
from functools import reduce

from arrowtok.core.checks import freeze_members
from arrowtok.core.roles import PostProcessor
from arrowtok.core.template import OffsetTrim, Template
from arrowtok.processors.base import Processor
from arrowtok.settings import settings


@settings
class Sequence(Processor):
    """Applies post-processors in order, each around what the one before it made.

    Args:
        processors: A list of them.

    Example:
        >>> bert = processors.BertProcessing(("[SEP]", 102), ("[CLS]", 101))
        >>> processors.Sequence([processors.ByteLevel(), bert])([[7]]).to_pylist()
        [[101, 7, 102]]
    """

    processors: Iterable[PostProcessor]

    def __post_init__(self) -> None:
        freeze_members(self, PostProcessor)

    def _wrap(self, inner: Template) -> Template:
        return reduce(lambda template, each: each._wrap(template), self.processors, inner)

    @property
    def _offset_trims(self) -> tuple[OffsetTrim, ...]:
        return tuple(trim for each in self.processors for trim in each._offset_trims)
