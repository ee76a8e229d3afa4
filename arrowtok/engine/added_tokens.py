"""Finding a tokenizer's added tokens in text."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from arrowtok.core.added_token import AddedToken
from arrowtok.core.cuts import Cuts, Kind, kind_table
from arrowtok.core.unicode.classes import char_set
from arrowtok.engine.segments import Segments
from arrowtok.kernels.text.added_tokens import END, PARENT, START, TOKEN, split_at_tokens
from arrowtok.models.trie import vocabulary_trie

_MAY_BE_SPACE = (Kind.SPACE, Kind.NEWLINE, Kind.TAB, Kind.OTHER)
_MAY_BE_WORD = tuple(set(Kind) - {Kind.SPACE, Kind.NEWLINE, Kind.TAB})


class AddedTokenFinder:
    """Splits text at added tokens. `tokens` gives the id and the rules of each spelling."""

    def __init__(
        self, tokens: Mapping[str, tuple[int, AddedToken]], *, split_special: bool
    ) -> None:
        self._tokens = tokens
        self._trie = vocabulary_trie({spelling: row for row, spelling in enumerate(tokens)})
        # Ignored tokens are still matched, as in tokenizers: they hide any token inside them.
        self._rules = np.array(
            [
                (id, token.single_word, token.lstrip, token.rstrip, split_special and token.special)
                for id, token in tokens.values()
            ],
            np.int64,
        )
        # Up to eight distinct first bytes, packed into one word for a fast search; or else 0.
        firsts = bytes({spelling.encode()[0] for spelling in tokens})
        word = firsts.ljust(8, firsts[:1]) if len(firsts) <= 8 else b""
        self._first_bytes = int.from_bytes(word, "little", signed=True)

    def split(self, segments: Segments) -> Segments:
        """Split the text among `segments` further, at each token that is found in it."""
        pieces, capacity = segments.pieces, len(segments.pieces) + 256
        ids = segments.token_ids()
        classes = char_set("word"), char_set("whitespace")
        tables = self._trie, self._first_bytes, self._rules, *classes
        while True:
            out = np.empty((4, capacity), np.int64)
            count, found = split_at_tokens(
                pieces.data, pieces.starts, pieces.ends, ids, *tables, out
            )
            if not found:
                return segments
            if count <= capacity:
                out = out[:, :count]
                split = pieces.narrowed(out[START], out[END], out[PARENT])
                return Segments(split, out[TOKEN].astype(np.int32))
            capacity = count

    def unsafe_cuts(self, *, next_stage_reads_places: bool) -> Cuts:
        """The boundaries at which a cut could change what is found."""
        across = Cuts.none()
        for spelling, (_, token) in self._tokens.items():
            kinds = kind_table()[list(map(ord, spelling))].tolist()
            for left, right in pairwise(kinds):
                across.safe[left, right] = True
            if token.lstrip:
                across |= Cuts.between(_MAY_BE_SPACE, [*_MAY_BE_SPACE, kinds[0]])
            if token.rstrip:
                across |= Cuts.between([*_MAY_BE_SPACE, kinds[-1]], _MAY_BE_SPACE)
            if token.single_word:
                across |= Cuts.between(_MAY_BE_WORD, kinds[:1])
                across |= Cuts.between(kinds[-1:], _MAY_BE_WORD)
            if next_stage_reads_places:
                across |= Cuts.between([kinds[-1], *(_MAY_BE_SPACE if token.rstrip else ())])
        return across
