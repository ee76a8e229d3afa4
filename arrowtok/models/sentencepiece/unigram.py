"""The tables and scratch memory of SentencePiece's Unigram kernels."""

import numpy as np
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.sentencepiece.model_file import WORD_MARKER, ModelFile, PieceType
from arrowtok.kernels.runtime.types import Positions
from arrowtok.kernels.sentencepiece.sampling import sample_paths
from arrowtok.kernels.sentencepiece.unigram import Lexicon, Memo, best_text_paths
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer
from arrowtok.models.drafts import new_lattice

_UNKNOWN_PENALTY = np.float32(10)
_USER_DEFINED_BONUS = 0.1
_BYTES_PER_MEMO_SLOT = 16
_MOST_MEMO_SLOTS = 1 << 16


def make_lexicon(file: ModelFile, trie: Positions, *, for_sampling: bool) -> Lexicon:
    """The scores as the library adjusts them, with what else the kernels need of the file."""
    scores, is_user_defined = file.scores.copy(), file.has_type(PieceType.USER_DEFINED)
    # The library's sampler measures these pieces in characters, and its search in bytes.
    length = pc.utf8_length if for_sampling else pc.binary_length
    lengths = length(file.pieces.filter(is_user_defined)).to_numpy()
    scores[is_user_defined] = _USER_DEFINED_BONUS * (lengths - 1)
    lowest = scores[file.has_type(PieceType.NORMAL)].min(initial=np.finfo(np.float32).max)
    scores[file.unknown_id] = lowest - _UNKNOWN_PENALTY
    inner_markers = pc.match_substring(pc.utf8_ltrim(file.pieces, WORD_MARKER), WORD_MARKER)
    apart = not pc.any(inner_markers).as_py()
    return Lexicon(trie, scores, file.unknown_id, float(np.abs(scores).max()), apart)


def find_best(pieces: Pieces, lexicon: Lexicon, buffer: TokenBuffer) -> None:
    """Write each piece's best segmentation to `buffer`."""
    lattice = new_lattice(lexicon, pieces.longest())
    slots = min(len(buffer.ids) // _BYTES_PER_MEMO_SLOT + 1, _MOST_MEMO_SLOTS)
    memo = Memo(allocate(4 * slots, np.int64).reshape(-1, 4), np.zeros(slots))
    best_text_paths(pieces.data, pieces.starts, pieces.ends, lexicon, lattice, memo, buffer)


def sample(
    pieces: Pieces, lexicon: Lexicon, alpha: float, seeds: Positions, buffer: TokenBuffer
) -> None:
    """Write a random segmentation of each piece to `buffer`."""
    rest = allocate(pieces.longest() + 1, np.float64)
    sample_paths(pieces.data, pieces.starts, pieces.ends, lexicon, alpha, seeds, rest, buffer)
