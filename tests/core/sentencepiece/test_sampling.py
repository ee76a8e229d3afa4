import pickle
import random
from collections import Counter

import pytest
import sentencepiece

import arrowtok
from arrowtok import ArrowtokError, models
from tests.core.sentencepiece import protos
from tests.core.sentencepiece.protos import both, ids_of, proto_of

PIECES = [("▁", -2), ("a", -3), ("b", -3.5), ("ab", -4), ("▁a", -4.5), ("ba", -5), ("aba", -6)]
SAMPLING = [protos.UNIGRAM, protos.BPE]


@pytest.mark.parametrize("algorithm", SAMPLING)
def test_the_odds_are_the_librarys(algorithm):
    ours, library = both(proto_of(PIECES, algorithm), alpha=0.4)
    sentencepiece.set_random_generator_seed(0)
    # Draws hang on the text, so each row ends in another unknown character.
    texts = [f"abab{chr(0x4E00 + row)}" for row in range(8000)]
    options = {"enable_sampling": True, "alpha": 0.4, "nbest_size": -1}
    theirs = Counter(tuple(library.encode(text, **options)) for text in texts)
    drawn = Counter(map(tuple, ids_of(ours, texts)))
    assert drawn.keys() == theirs.keys()
    assert all(abs(drawn[path] - theirs[path]) < 0.04 * len(texts) for path in theirs)


@pytest.mark.parametrize("algorithm", SAMPLING)
def test_a_row_depends_on_its_text_and_the_seed_alone(algorithm):
    proto = proto_of(PIECES, algorithm)
    ours, _ = both(proto, alpha=0.3, seed=1)
    texts = ["ab aba " * count for count in range(30)]
    expected = ids_of(ours, texts)
    arrowtok.configure(num_threads=1, cache_bytes=0)
    again = pickle.loads(pickle.dumps(ours))
    assert ids_of(again, texts[::-1])[::-1] == list(map(again.encode, texts)) == expected
    assert ids_of(both(proto, alpha=0.3, seed=2)[0], texts) != expected


@pytest.mark.parametrize("algorithm", SAMPLING)
def test_a_sample_spells_its_text(algorithm):
    for seed in range(20):
        draw = random.Random(seed)
        ours, library = both(protos.random_proto(draw, algorithm), alpha=0.2)
        for text in protos.random_texts(draw, 5):
            spelled = b"".join(
                bytes([int(token[3:5], 16)]) if token.startswith("<0x") else token.encode()
                for token in ours.tokenize(text)
            )
            assert spelled.decode() == library.normalize(text)


def test_no_dropout_and_certain_dropout():
    proto = proto_of(PIECES, protos.BPE)
    ours, library = both(proto, alpha=0)
    assert ours.encode("abab aba") == library.encode("abab aba")
    assert both(proto, alpha=1)[0].tokenize("aba") == ["▁", "a", "b", "a"]


@pytest.mark.parametrize(
    ("algorithm", "alpha", "message"),
    [
        (protos.CHAR, 0.1, "char model cannot sample"),
        (protos.BPE, 1.5, "from 0 to 1"),
        (protos.UNIGRAM, -1, "at least 0"),
        (protos.UNIGRAM, float("nan"), "finite"),
    ],
)
def test_bad_alpha(algorithm, alpha, message):
    with pytest.raises(ArrowtokError, match=message):
        models.SentencePiece(proto_of(PIECES, algorithm).SerializeToString(), alpha=alpha)
