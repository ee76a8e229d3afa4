"""Numbers as English words, for speech models whose vocabularies have no digits."""

from dataclasses import replace
from functools import cache

import numpy as np

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import KINDS, Cuts, Kind
from arrowtok.core.rewriting import rewrite, utf8
from arrowtok.core.roles import Normalizer
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.core.unicode.mappings import code_points, members, named_set
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text import quantities
from arrowtok.kernels.text.number_words import spell_numbers
from arrowtok.settings import settings

# The kernel picks these by their position.
_WORDS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred and minus point percent thousand million billion trillion quadrillion quintillion
    sextillion septillion octillion nonillion decillion
"""
_CURRENCIES = {
    "$": "dollars",
    "€": "euros",
    "£": "pounds",
    "¢": "cents",
    "¥": "japanese yen",
    "₹": "indian rupees",
    "₽": "russian rubles",
    "฿": "thai baht",
    "₺": "turkish liras",
    "₴": "ukrainian hryvnia",
    "₣": "swiss francs",
    "₡": "costa rican colon",
    "₱": "philippine peso",
    "₪": "israeli shekels",
    "₮": "mongolian tögrög",
    "₩": "south korean won",
    "₦": "nigerian naira",
    "₫": "vietnamese Đồng",
    "\ufdfc": "saudi riyal",
}
_PUNCTUATION = {
    ",": quantities.COMMA,
    ".": quantities.POINT,
    "%": quantities.PERCENT,
    "-": quantities.HYPHEN,
    " \t\n\r\xa0([{<>=~+*/±−≈≤≥": quantities.OPENER,
}


@settings
class EnglishNumbers(Normalizer):
    """Spells out numbers with their signs, percentages and currencies, and collapses spaces.

    The offsets of each word are those of the whole quantity. The wording is that of SpeechT5 in
    transformers, but no value is lost or changed:

    - Zero is "zero", a fraction of any length is read digit by digit, and ".5" is "point five".
    - Commas join digits only in groups such as 1,234,567 or 12,34,567. "1,2,3" is three numbers.
    - A number that touches a letter stays in digits, all of it: "1st", "1.5x", "v2.5".
    - The hyphen of "5%-10%" is no minus. Of several currency symbols, the last is read.
    - Past the decillions, digits are named one by one.

    Example:
        >>> normalizers.EnglishNumbers()(["-$1,200.5"]).to_pylist()
        ['minus one thousand two hundred point five dollars']
    """

    def _normalize(self, pieces: Pieces) -> Pieces:
        origins = np.empty((0, 2), np.int32)
        if pieces.origins is not None:
            origins = pieces.origins.copy()  # The kernel changes them, to cover whole quantities.
            pieces = replace(pieces, origins=origins)
        return rewrite(pieces, spell_numbers, _classes(), *_words(), origins)

    def _cuts(self, after: Cuts) -> Cuts:
        stays = np.eye(KINDS, dtype=np.bool_)
        lasts = stays.copy()
        lasts[[Kind.DIGIT, Kind.PUNCTUATION, Kind.OTHER], Kind.LETTER] = True
        before_whitespace = Cuts.between(rights=[Kind.SPACE, Kind.TAB, Kind.NEWLINE])
        collapsed = Cuts.between([Kind.SPACE], [Kind.SPACE])
        return (after.before_change(lasts, stays) & before_whitespace) - collapsed


@cache
def _classes() -> Bytes:
    """For each code point, its digit value or its class in `quantities`."""
    classes = np.full(CODE_POINTS, quantities.OTHER, np.uint8)
    classes[named_set("alphanumerics").flags()] = classes[ord("_")] = quantities.WORD
    digits = members("decimal_digits")
    classes[digits] = np.arange(len(digits)) % 10  # Every script's come in order, from its zero.
    for characters, own_class in _PUNCTUATION.items():
        classes[code_points(characters)] = own_class
    classes[code_points("".join(_CURRENCIES))] = quantities.CURRENCY + np.arange(len(_CURRENCIES))
    return classes


@cache
def _words() -> tuple[Bytes, Positions]:
    """All number and currency words end to end, each after a space, and their bounds."""
    words = [f" {word}" for word in (*_WORDS.split(), *_CURRENCIES.values())]
    return utf8("".join(words)), bounds_from(np.array([len(word.encode()) for word in words]))
