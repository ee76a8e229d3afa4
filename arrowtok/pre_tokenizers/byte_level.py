"""GPT-2's pre-tokenizer."""

from dataclasses import KW_ONLY
from functools import cache

from arrowtok.core.byte_alphabet import (
    BYTE_ALPHABET,
    cuts_before_byte_alphabet,
    space_respelling,
    to_byte_alphabet,
)
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts, Kind
from arrowtok.core.regex import Regex
from arrowtok.core.roles import PreTokenizer
from arrowtok.pre_tokenizers.split import Split
from arrowtok.settings import settings

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


@settings
class ByteLevel(PreTokenizer):
    """Splits text as GPT-2 does, and writes each byte as a printable character.

    Args:
        add_prefix_space: First put a space before each text that starts with none.
        trim_offsets: Only stored. It is the post-processor of the same name that trims.
        use_regex: Split by GPT-2's pattern. Otherwise nothing is split.

    Example:
        >>> pre_tokenizers.ByteLevel()(["It's ok"]).to_pylist()
        [['ĠIt', "'s", 'Ġok']]
    """

    _: KW_ONLY
    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True

    @staticmethod
    def alphabet() -> list[str]:
        """The 256 characters that stand for bytes, in byte order.

        Example:
            >>> pre_tokenizers.ByteLevel.alphabet()[ord(" ")]
            'Ġ'
        """
        return list(BYTE_ALPHABET)

    def _split(self, pieces: Pieces) -> Pieces:
        return to_byte_alphabet(self._split_bytes(pieces))

    @property
    def _ends_in_byte_alphabet(self) -> bool:
        return True

    def _split_bytes(self, pieces: Pieces) -> Pieces:
        if self.add_prefix_space:
            pieces = pieces.without_empty()
            pieces = space_respelling(" ")(pieces, pieces.data[pieces.starts] != ord(" "))
        return _gpt2_split()._split(pieces) if self.use_regex else pieces.without_empty()

    def _cuts(self, after: Cuts) -> Cuts:
        cuts = cuts_before_byte_alphabet(after)
        if self.use_regex:
            cuts = _gpt2_split()._cuts(cuts)
        return cuts & Cuts.between(rights=[Kind.SPACE]) if self.add_prefix_space else cuts


@cache
def _gpt2_split() -> Split:
    return Split(Regex(GPT2_PATTERN), "isolated")
