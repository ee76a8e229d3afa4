"""Post-processors: the special tokens and type ids that go around one text or a pair."""

from arrowtok.components.component import Json as _Json
from arrowtok.components.roles import PostProcessor
from arrowtok.processors.fixed import BertProcessing, ByteLevel, RobertaProcessing
from arrowtok.processors.sequence import Sequence, read_processor
from arrowtok.processors.template import TemplateProcessing

__all__ = [
    "BertProcessing",
    "ByteLevel",
    "PostProcessor",
    "RobertaProcessing",
    "Sequence",
    "TemplateProcessing",
]


def _from_json(description: _Json) -> PostProcessor:
    return read_processor(description)
