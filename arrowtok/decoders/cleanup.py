"""Removing the spaces that joining words leaves before English punctuation and contractions."""

import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import text_buffers

# In the order in which they are replaced.
_SPACED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
_IN_TEXT = [(spaced, spaced.strip()) for spaced in _SPACED]
_IN_TOKENS = [*_IN_TEXT[:7], (" do not", " don't"), *_IN_TEXT[7:]]


def clean_up_spaces(texts: pa.Array) -> pa.Array:
    """What transformers does for `clean_up_tokenization_spaces`."""
    return _replace_each(texts, _IN_TEXT)


def clean_up_tokens(tokens: Pieces) -> Pieces:
    """What the decoders of tokenizers do for `cleanup`."""
    cleaned = _replace_each(tokens.to_strings(), _IN_TOKENS).cast(pa.large_string())
    return Pieces(*text_buffers(cleaned), tokens.owners, tokens.places)


def _replace_each(texts: pa.Array, replacements: list[tuple[str, str]]) -> pa.Array:
    for old, new in replacements:
        texts = pc.replace_substring(texts, old, new)
    return texts
