"""Post-processors: the special tokens and type ids that go around one text or a pair."""

from arrowtok.core.component import Json
from arrowtok.core.roles import PostProcessor
from arrowtok.processors.fixed import BertProcessing, ByteLevel, RobertaProcessing
from arrowtok.processors.sequence import Sequence, read_processor
from arrowtok.processors.template import TemplateProcessing

__all__ = ["BertProcessing", "ByteLevel", "RobertaProcessing", "Sequence", "TemplateProcessing"]


def from_json(description: Json) -> PostProcessor:
    return read_processor(description)


def __dir__() -> list[str]:
    return __all__
