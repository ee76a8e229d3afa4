import random

import numpy as np
import pytest

from arrowtok import Regex
from arrowtok.core.columns.pieces import PlaceInRow
from arrowtok.core.cuts import KINDS, Cuts, Kind, kind_table
from arrowtok.normalizers import (
    NFC,
    NFD,
    NFKC,
    NFKD,
    BertNormalizer,
    EnglishNumbers,
    Lowercase,
    Prepend,
    Replace,
    Sequence,
    Strip,
)
from arrowtok.pre_tokenizers import BertPreTokenizer, ByteLevel
from tests.normalizers.oracle import (
    hub_normalizer,
    odd_charsmap,
    ours,
    random_normalizer,
    random_text,
    t5_normalizer,
)

WORD_ENDS = [Kind.LETTER, Kind.DIGIT, Kind.PUNCTUATION, Kind.APOSTROPHE]
WORD_ENDS += [Kind.WIDE_LETTER, Kind.IDEOGRAPH, Kind.WIDE_PUNCTUATION]


def kind(character):
    return kind_table()[ord(character)]


def assert_safe(normalizer, after, texts):
    """Check every cut that the normalizer allows in the texts, and return their number."""
    safe = normalizer._cuts(after).safe
    cuts = [
        (text, at)
        for text in texts
        for at in range(1, len(text))
        if safe[kind(text[at - 1]), kind(text[at])]
    ]
    for place in (PlaceInRow.ROW_START, PlaceInRow.CONTINUATION):
        wholes = ours(normalizer, [text for text, _ in cuts], place)
        lefts = ours(normalizer, [text[:at] for text, at in cuts], place)
        rights = ours(normalizer, [text[at:] for text, at in cuts], PlaceInRow.CONTINUATION)
        for (text, at), whole, left, right in zip(cuts, wholes, lefts, rights, strict=True):
            case = normalizer, ascii(text), at
            shifted = [(start + at, end + at) for start, end in right[1]]
            assert (left[0] + right[0], left[1] + shifted) == whole, case
            if right[0]:  # To later stages, an empty left side counts as OTHER.
                last = kind(left[0][-1]) if left[0] else Kind.OTHER
                assert after.safe[last, kind(right[0][0])], case
    return len(cuts)


def random_cuts(rng):
    """Nearly all of them, so that any kind wrongly foretold has a chance to be forbidden."""
    cuts = Cuts.between()
    for _ in range(rng.choice([0, 1, 1, 2])):
        side = rng.choice(["lefts", "rights"])
        cuts -= Cuts.between(**{side: [rng.randrange(KINDS)]})
    return cuts


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_cuts_of_random_pipelines_are_safe(seed):
    rng = random.Random(seed)
    cases = ((random_normalizer(rng), random_cuts(rng)) for _ in range(50))
    assert sum(assert_safe(*case, [random_text(rng) for _ in range(80)]) for case in cases) > 3000


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [NFC, NFD, NFKC, NFKD, BertNormalizer, t5_normalizer, odd_charsmap]
)
def test_the_kinds_that_meet_are_foretold(make):
    rng = random.Random(0)
    checked = assert_safe(make(), Cuts.between(), [random_text(rng) for _ in range(1000)])
    for forbidden in Kind:
        for side in ("lefts", "rights"):
            after = Cuts.between() - Cuts.between(**{side: [forbidden]})
            checked += assert_safe(make(), after, [random_text(rng) for _ in range(60)])
    assert checked > 1000


@pytest.mark.slow
def test_cuts_of_english_numbers_are_safe():
    rng = random.Random(0)
    for _ in range(40):
        texts = ["".join(rng.choices("0012٤ ,.-%$₫a\n\t  ", k=12)) for _ in range(60)]
        assert_safe(EnglishNumbers(), random_cuts(rng), texts)
    assert EnglishNumbers()._cuts(Cuts.between()).safe[WORD_ENDS, Kind.SPACE].all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        BertNormalizer,
        NFC,
        NFKC,
        Lowercase,
        t5_normalizer,
        lambda: hub_normalizer("FacebookAI/xlm-roberta-base"),
    ],
)
def test_every_cut_before_a_space_survives(make):
    assert make()._cuts(Cuts.between(rights=[Kind.SPACE])).safe[:, Kind.SPACE].all()


@pytest.mark.parametrize(
    "normalizer",
    [NFC(), NFKC(), Lowercase(), Sequence([NFC(), Replace(Regex(r"\s+"), " "), Lowercase()])],
    ids=repr,
)
def test_words_still_end_at_spaces_for_byte_level(normalizer):
    after = ByteLevel(add_prefix_space=False)._cuts(Cuts.none())
    assert normalizer._cuts(after).safe[[*WORD_ENDS, Kind.MARK], Kind.SPACE].all()


def test_llama_keeps_cuts_before_a_run_of_spaces():
    after = Cuts.between(set(Kind) - {Kind.WORD_MARKER}, [Kind.WORD_MARKER])
    safe = Sequence([Prepend("▁"), Replace(" ", "▁")])._cuts(after).safe
    assert safe[[*WORD_ENDS, Kind.MARK], Kind.SPACE].all()
    assert not safe[Kind.SPACE, Kind.SPACE]


def test_converted_sentencepiece_pipelines_keep_cuts_before_spaces():
    pipeline = Sequence([t5_normalizer(), Strip(left=False), Replace(Regex(" {2,}"), "▁")])
    after = Cuts.between(rights=[Kind.SPACE, Kind.WORD_MARKER])
    assert pipeline._cuts(after).safe[WORD_ENDS, Kind.SPACE].all()


@pytest.mark.parametrize("lowercase", [False, True])
def test_bert_keeps_cuts_beside_punctuation_and_ideographs(lowercase):
    safe = BertNormalizer(lowercase=lowercase)._cuts(BertPreTokenizer()._cuts(Cuts.none())).safe
    alone = [Kind.PUNCTUATION, Kind.APOSTROPHE, Kind.IDEOGRAPH, Kind.WIDE_PUNCTUATION, Kind.SPACE]
    assert safe[np.ix_(alone, WORD_ENDS)].all()
    assert safe[np.ix_(WORD_ENDS, alone)].all()
