"""Post-processors whose layout is built in."""

from dataclasses import KW_ONLY

from arrowtok.core.template import OffsetTrim, Special, Template
from arrowtok.processors.base import Processor, spelling_and_id, texts_of, with_type
from arrowtok.settings import settings


@settings
class _Separated(Processor):
    """A post-processor with one token that opens a row and one that closes each text."""

    sep: tuple[str, int]
    cls: tuple[str, int]

    def __post_init__(self) -> None:
        for name in ("sep", "cls"):
            object.__setattr__(self, name, spelling_and_id(name, getattr(self, name)))


def _special(token: tuple[str, int], type_id: int = 0) -> Special:
    return Special(token[1], type_id, token[0])


@settings
class BertProcessing(_Separated):
    """Adds BERT's special tokens: `cls A sep`, and for a pair also `B sep` with type id 1.

    Args:
        sep, cls: Each a token and its id.

    Example:
        >>> processors.BertProcessing(("[SEP]", 102), ("[CLS]", 101))([[7, 8]]).to_pylist()
        [[101, 7, 8, 102]]
    """

    def _wrap(self, inner: Template) -> Template:
        first, *second = texts_of(inner)
        single = (_special(self.cls), *first, _special(self.sep))
        return (*single, *second[0], _special(self.sep, 1)) if second else single


@settings
class RobertaProcessing(_Separated):
    """Adds RoBERTa's special tokens: `cls A sep`, and for a pair also `sep B sep`.

    All type ids are 0.

    Args:
        sep, cls: Each a token and its id.
        trim_offsets, add_prefix_space: As for `ByteLevel`.

    Example:
        >>> processors.RobertaProcessing(("</s>", 2), ("<s>", 0))([[7, 8]]).to_pylist()
        [[0, 7, 8, 2]]
    """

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
    """Trims the spaces from the offsets of byte-level tokens, and adds no tokens.

    Args:
        add_prefix_space: Do not trim a single space at the start of a text, since the
            pre-tokenizer added it.
        trim_offsets: Leave the spaces at a token's ends out of its offsets.
        use_regex: No effect. tokenizer.json has it because the pre-tokenizer of this name does.

    Example:
        >>> processors.ByteLevel()([[7, 8]]).to_pylist()
        [[7, 8]]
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
