"""Cached drafts of Unigram words, beside the library, which searches each whole text."""

import random

import numpy as np
import pyarrow as pa
import pytest

import arrowtok
from arrowtok import pre_tokenizers
from arrowtok.core.columns.text import text_buffers
from arrowtok.models.drafts import Drafter
from arrowtok.models.segmenting import Segmenter
from tests.core.sentencepiece import protos
from tests.core.sentencepiece.protos import UNIGRAM, both, ids_of, proto_of

TIED = [("▁", -1.1), ("z", -3.3), ("zz", -4.7)]


def totals_of(word, scores):
    """The score of every segmentation of a word."""
    if not word:
        return [0.0]
    starts = [token for token in scores if word.startswith(token)]
    return [scores[each] + rest for each in starts for rest in totals_of(word[len(each) :], scores)]


def test_a_margin_is_the_lead_over_the_second_best_segmentation():
    draw = random.Random(0)
    tokens = ["a", "é", "aa", "aé", "éaa", "aéaé"]
    scores = {token: -draw.randrange(1, 40) / 4 for token in tokens}
    words = ["".join(draw.choices("aé", k=draw.randrange(9))) for _ in range(500)]
    segmenter = Segmenter.of(pa.array(tokens, pa.large_string()), [*scores.values()], -99.0)
    margins = np.empty(len(words))
    segmenter.segment(text_buffers(pa.array(words, pa.large_string())), margins=margins)
    ranked = (sorted([-np.inf, *totals_of(word, scores)]) for word in words)
    assert margins.tolist() == [totals[-1] - totals[-2] for totals in ranked]


@pytest.mark.parametrize("lead", [1e-5, 1e-4, 1e-3, 3e-3])
def test_a_narrow_lead_is_lost_where_the_library_loses_it(lead):
    pieces = [("▁", -1.3), ("a", -3.1234), ("b", -4.4321), ("ab", -7.5555 - lead)]
    ours, library = both(proto_of(pieces, UNIGRAM))
    texts = ["ab " * 30_000, "ab"]
    expected = library.encode(texts, num_threads=1)
    assert library.piece_to_id("ab") in set(expected[0]) - set(expected[1])
    assert ids_of(ours, texts) == expected


@pytest.mark.slow
@pytest.mark.parametrize("cache_bytes", [0, 2000, 1 << 20])
def test_long_texts_of_random_models(cache_bytes):
    arrowtok.configure(cache_bytes=cache_bytes)
    for seed in range(60):
        draw = random.Random(seed)
        proto = protos.random_proto(draw, UNIGRAM)
        for piece in proto.pieces:
            piece.score += draw.choice([0, 1e-4, 1e-2]) * draw.random()
        ours, library = both(proto)
        texts = [" ".join(protos.random_texts(draw, 8) * count) for count in (0, 1, 10, 100)]
        assert ids_of(ours, texts) == library.encode(texts, num_threads=1), seed


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_long_words_in_doubt_and_long_runs_of_unknown_characters(byte_fallback):
    ours, library = both(proto_of(TIED, UNIGRAM, byte_fallback=byte_fallback))
    texts = ["z" * 50_001, "😀" * 20_000, "😀", "😀z,😀" + "中" * 9, "zzz中 " * 9000]
    assert ids_of(ours, texts) == library.encode(texts, num_threads=1)


def test_truncation_keeps_the_ties_of_the_whole_text():
    ours, library = both(proto_of(TIED, UNIGRAM))
    text = "zzzzz " * 5000
    expected = library.encode(text)
    assert ids_of(ours, [text], max_length=900, truncation_side="left") == [expected[-900:]]


def test_the_score_starts_again_with_each_word_of_a_pre_tokenizer():
    loaded, library = both(proto_of(TIED, UNIGRAM, add_dummy_prefix=False))
    ours = arrowtok.Tokenizer(loaded.model, pre_tokenizer=pre_tokenizers.WhitespaceSplit())
    assert ids_of(ours, ["zzzzz " * 20_000]) == [library.encode("zzzzz") * 20_000]


def test_a_word_is_drafted_once(monkeypatch):
    drafted, draft = [], Drafter.draft

    def recording(self, words):
        drafted.extend(words.to_strings().to_pylist())
        return draft(self, words)

    monkeypatch.setattr(Drafter, "draft", recording)
    ours, _ = both(proto_of([*TIED, ("▁z", -2)], UNIGRAM))
    for _ in range(2):
        ids_of(ours, ["z zz, zz zzz,"] * 100)
    assert sorted(drafted) == [",", "▁z", "▁zz", "▁zzz"]
