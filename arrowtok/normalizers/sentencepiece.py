"""The normalizer of a SentencePiece `.model` file."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, field, replace

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.core.component import as_base64
from arrowtok.core.cuts import Cuts, Kind, edge_kinds, edges, kind_table
from arrowtok.core.rewriting import utf8
from arrowtok.core.roles import Normalizer
from arrowtok.core.sentencepiece.charsmap import Charsmap, list_keys, plain_bytes, read_charsmap
from arrowtok.core.sentencepiece.cuts import outside_of
from arrowtok.core.sentencepiece.model_file import WORD_MARKER, ModelFile, PieceType, checked_pieces
from arrowtok.kernels.runtime.types import Flags
from arrowtok.kernels.sentencepiece.normalizing import Rules, TextBuffers, normalize_pieces
from arrowtok.models.trie import vocabulary_trie
from arrowtok.settings import settings

_NO_ORIGINS = np.empty((0, 2), np.int32)


@settings
class SentencePiece(Normalizer):
    """Normalizes text as the sentencepiece library does, whose names the options have.

    Args:
        precompiled_charsmap: Compiled rules, of which the longest applies at each position.
        add_dummy_prefix: Put a space before the text.
        remove_extra_whitespaces: Trim spaces from the ends, and collapse runs of them.
        escape_whitespaces: Write each space as "▁" (U+2581).
        treat_whitespace_as_suffix: Put the space of `add_dummy_prefix` after the text instead.
        user_defined_symbols: Strings that the rules leave alone.

    Example:
        >>> normalizers.SentencePiece()([" Hello   world"]).to_pylist()
        ['▁Hello▁world']
    """

    precompiled_charsmap: bytes = field(
        default=b"", repr=False, metadata=as_base64("precompiled_charsmap")
    )
    _: KW_ONLY
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    escape_whitespaces: bool = True
    treat_whitespace_as_suffix: bool = False
    user_defined_symbols: Sequence[str] = ()

    def __post_init__(self) -> None:
        symbols = checked_pieces("user_defined_symbols", self.user_defined_symbols)
        object.__setattr__(self, "user_defined_symbols", symbols)
        _ = self._charsmap  # A damaged one is refused now, not at first use.

    def _normalize(self, pieces: Pieces) -> Pieces:
        return apply_rules(self, pieces, tiled=True)

    @property
    def _reads_places(self) -> bool:
        return self.add_dummy_prefix or self.remove_extra_whitespaces

    def _cuts(self, after: Cuts) -> Cuts:
        if not after or self._rules.suffix or (matches := self._matches()) is None:
            return Cuts.none()
        lasts, firsts = self._edge_kinds(matches)
        # Text that may be deleted counts as every kind. Offsets give it to the token before it.
        cuts = Cuts.between(rights=np.flatnonzero(~firsts.all(axis=1))) & outside_of(matches)
        if self.remove_extra_whitespaces:
            # A cut after a space would trim it from the left, or keep it from collapsing.
            spaces = lasts[:, Kind.SPACE] | lasts[:, Kind.WORD_MARKER]
            cuts &= Cuts.between(lefts=np.flatnonzero(~spaces))
        return cuts & after.before_change(lasts, firsts)

    def _matches(self) -> pa.LargeStringArray | None:
        """The strings that are rewritten, or kept, as a whole."""
        symbols = pa.array(self.user_defined_symbols, pa.large_string())
        keys = list_keys(self._charsmap)
        return None if keys is None else pa.concat_arrays([keys, symbols])

    def _edge_kinds(self, matches: pa.LargeStringArray) -> tuple[Flags, Flags]:
        """As `edge_kinds`, but also for `matches`, which may be several characters long."""
        rewrite = replace(self, add_dummy_prefix=False, remove_extra_whitespaces=False)._normalize
        lasts, firsts = edge_kinds(rewrite)
        old = Pieces.of(matches)
        new = rewrite(old)
        for becomes, before, after in zip((firsts, lasts), edges(old), edges(new), strict=True):
            kinds = kind_table()[before]
            becomes[kinds, kind_table()[after]] = True
            becomes[kinds[new.starts == new.ends]] = True
        return lasts, firsts

    @cached_property
    def _charsmap(self) -> Charsmap:
        blob = self.precompiled_charsmap
        return read_charsmap(blob) if blob else Charsmap.empty()

    @cached_property
    def _rules(self) -> Rules:
        plain = plain_bytes(self._charsmap)
        plain[[symbol.encode()[0] for symbol in (" ", *self.user_defined_symbols)]] = False
        return Rules(
            *self._charsmap,
            vocabulary_trie(dict.fromkeys(self.user_defined_symbols, 0)),
            plain,
            utf8(WORD_MARKER if self.escape_whitespaces else " "),
            squeeze=self.remove_extra_whitespaces,
            prefix=self.add_dummy_prefix and not self.treat_whitespace_as_suffix,
            suffix=self.add_dummy_prefix and self.treat_whitespace_as_suffix,
        )


def apply_rules(normalizer: SentencePiece, pieces: Pieces, *, tiled: bool) -> Pieces:
    """Normalize `pieces`, with a choice of offsets.

    If `tiled`, each character belongs to exactly one token, as in the library. Otherwise each token
    covers all the characters that it came from.
    """
    continues = pieces.places[pieces.owners] == PlaceInRow.CONTINUATION
    continues[1:] &= pieces.owners[1:] != pieces.owners[:-1]  # Only a string's first piece.
    tracks = pieces.origins is not None
    old = TextBuffers(pieces.data, _NO_ORIGINS if pieces.origins is None else pieces.origins)
    ranges, bounds = (pieces.starts, pieces.ends), allocate(len(pieces) + 1, np.int64)
    capacity = 2 * pieces.byte_count() + 3 * len(pieces) + 64
    while True:
        origins = allocate(2 * capacity * tracks, np.int32).reshape(-1, 2)
        new = TextBuffers(allocate(capacity, np.uint8), origins)
        if normalize_pieces(old, *ranges, continues, normalizer._rules, tiled, new, bounds):
            break
        capacity *= 2
    data, kept = new.data[: bounds[-1]], origins[: bounds[-1]] if tracks else None
    return Pieces(data, bounds[:-1], bounds[1:], pieces.owners, pieces.places, kept)


def normalizer_of(file: ModelFile) -> SentencePiece:
    """The normalizer that a `.model` file describes."""
    return SentencePiece(
        **file.normalizer._asdict(),
        treat_whitespace_as_suffix=file.treat_whitespace_as_suffix,
        user_defined_symbols=file.spellings(PieceType.USER_DEFINED),
    )
