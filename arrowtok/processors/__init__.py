"""Post-processors: the special tokens and type ids that go around one text or a pair."""

from arrowtok.core.component import Json, read_component
from arrowtok.core.roles import PostProcessor
from arrowtok.processors.fixed import BertProcessing, ByteLevel, RobertaProcessing
from arrowtok.processors.sequence import Sequence
from arrowtok.processors.template import TemplateProcessing

__all__ = ["BertProcessing", "ByteLevel", "RobertaProcessing", "Sequence", "TemplateProcessing"]

_CLASSES: list[type[PostProcessor]] = [globals()[name] for name in __all__]


def from_json(description: Json) -> PostProcessor:
    """Build a post-processor from its description in tokenizer.json."""
    return read_component("post-processor", description, _CLASSES)


def __dir__() -> list[str]:
    return __all__
