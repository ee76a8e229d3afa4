"""Post-processors one after another."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, Self

from arrowtok.core.component import Json, read_component
from arrowtok.core.roles import PostProcessor
from arrowtok.core.template import OffsetTrim, Template
from arrowtok.processors.base import Processor
from arrowtok.processors.fixed import BertProcessing, ByteLevel, RobertaProcessing
from arrowtok.processors.template import TemplateProcessing
from arrowtok.settings import check_value, settings


@settings
class Sequence(Processor):
    """Each processor wraps what the one before it made."""

    processors: Iterable[PostProcessor]

    def __post_init__(self) -> None:
        check_value("processors", self.processors, list | tuple)
        for processor in self.processors:
            check_value("Each of processors", processor, PostProcessor)
        object.__setattr__(self, "processors", tuple(self.processors))

    def _wrap(self, inner: Template) -> Template:
        return reduce(lambda template, each: each._wrap(template), self.processors, inner)

    @property
    def _offset_trims(self) -> tuple[OffsetTrim, ...]:
        return tuple(trim for each in self.processors for trim in each._offset_trims)

    def _to_json(self) -> Json:
        return {"type": "Sequence", "processors": [each._to_json() for each in self.processors]}

    @classmethod
    def _from_json(cls, own: Json) -> Self:
        check_value("processors", own.get("processors"), list)
        return cls(**own | {"processors": list(map(read_processor, own["processors"]))})


def read_processor(description: Any) -> PostProcessor:
    classes = (BertProcessing, ByteLevel, RobertaProcessing, Sequence, TemplateProcessing)
    return read_component("post-processor", description, classes)
