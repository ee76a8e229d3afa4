"""Post-processors whose layout is built in."""

from dataclasses import KW_ONLY

from arrowtok.core.template import OffsetTrim, Special, Template
from arrowtok.processors.base import Processor, spelling_and_id, texts_of, with_type
from arrowtok.settings import settings


@settings
class _Separated(Processor):
    sep: tuple[str, int]
    cls: tuple[str, int]

    def __post_init__(self) -> None:
        for name in ("sep", "cls"):
            object.__setattr__(self, name, spelling_and_id(name, getattr(self, name)))


def _special(token: tuple[str, int], type_id: int = 0) -> Special:
    return Special(token[1], type_id, token[0])


@settings
class BertProcessing(_Separated):
    """`cls A sep`, then for a pair `B sep` with type id 1. Each is a token and its id."""

    def _wrap(self, inner: Template) -> Template:
        first, *second = texts_of(inner)
        single = (_special(self.cls), *first, _special(self.sep))
        return (*single, *second[0], _special(self.sep, 1)) if second else single


@settings
class RobertaProcessing(_Separated):
    """`cls A sep`, then for a pair `sep B sep`, all with type id 0. Trims as `ByteLevel` does."""

    _: KW_ONLY
    trim_offsets: bool = True
    add_prefix_space: bool = True

    def _wrap(self, inner: Template) -> Template:
        first, *second = texts_of(inner)
        sep = _special(self.sep)
        rest = (sep, *second[0], sep) if second else ()
        return with_type((_special(self.cls), *first, sep, *rest), 0)

    @property
    def _offset_trims(self) -> tuple[OffsetTrim, ...]:
        return (OffsetTrim(self.add_prefix_space),) if self.trim_offsets else ()


@settings
class ByteLevel(Processor):
    """Inserts nothing. With `trim_offsets`, a token's offsets leave out the spaces at its ends.

    `add_prefix_space` spares one space at the start of a text. `use_regex` is in tokenizer.json
    because the pre-tokenizer of this name has it, and means nothing here.
    """

    _: KW_ONLY
    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True

    def _wrap(self, inner: Template) -> Template:
        return inner

    @property
    def _offset_trims(self) -> tuple[OffsetTrim, ...]:
        return (OffsetTrim(self.add_prefix_space),) if self.trim_offsets else ()
