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
    """Each processor wraps what the one before it made."""

    processors: Iterable[PostProcessor]

    def __post_init__(self) -> None:
        freeze_members(self, PostProcessor)

    def _wrap(self, inner: Template) -> Template:
        return reduce(lambda template, each: each._wrap(template), self.processors, inner)

    @property
    def _offset_trims(self) -> tuple[OffsetTrim, ...]:
        return tuple(trim for each in self.processors for trim in each._offset_trims)
