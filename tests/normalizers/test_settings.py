import json
import pickle
import random
import struct

import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, normalizers
from arrowtok.core.columns.pieces import PlaceInRow
from arrowtok.normalizers import (
    NFKC,
    BertNormalizer,
    EnglishNumbers,
    Lowercase,
    Precompiled,
    Prepend,
    Replace,
    Sequence,
    Strip,
)
from tests.normalizers.oracle import (
    odd_charsmap,
    ours,
    random_normalizer,
    random_text,
    reference_tokenizer,
)


def test_json_and_pickles_load_back_equal():
    rng = random.Random(0)
    for normalizer in (random_normalizer(rng) for _ in range(60)):
        rewritten = json.loads(reference_tokenizer(normalizer).to_str())["normalizer"]
        assert rewritten == normalizer._to_json()
        assert normalizers.from_json(rewritten) == normalizer
        assert pickle.loads(pickle.dumps(normalizer)) == normalizer
    assert normalizers.from_json(EnglishNumbers()._to_json()) == EnglishNumbers()


def test_a_description_without_a_type_is_told_by_its_keys():
    old = {"normalizers": [{"strip_left": False, "strip_right": True}]}
    assert normalizers.from_json(old) == Sequence([Strip(left=False)])


def test_sliced_chunked_null_and_empty_columns():
    rng = random.Random(0)
    texts = [None if row % 5 == 0 else random_text(rng) for row in range(30)]
    column = pa.chunked_array([pa.array(["x", *texts[:9]])[1:], pa.array(texts[9:])])
    for normalizer in (EnglishNumbers(), *(random_normalizer(rng) for _ in range(30))):
        one_by_one = [normalizer([text])[0].as_py() for text in texts]
        assert normalizer(column).to_pylist() == one_by_one
        assert one_by_one[0] is None
        assert normalizer([]) == pa.array([], pa.string())


def test_a_record_batch_gets_its_column_replaced():
    batch = pa.record_batch({"id": [1], "title": ["Ａb"]})
    result = Sequence([NFKC(), Lowercase()])(batch, column="title")
    assert result.to_pydict() == {"id": [1], "title": ["ab"]}


def test_the_start_of_a_continuation_is_left_alone():
    normalizer = Sequence([Strip(), Prepend("_")])
    assert normalizer._reads_places
    assert ours(normalizer, [" a "], PlaceInRow.CONTINUATION)[0][0] == " a"
    assert ours(normalizer, [" a "], PlaceInRow.AFTER_ADDED_TOKEN)[0][0] == "_a"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BertNormalizer(lowercas=True), "Did you mean 'lowercase'"),
        (lambda: Replace(1, ""), "pattern must be"),
        (lambda: Sequence([str.lower]), "Each of normalizers"),
        (lambda: Sequence(Lowercase()), "must be a list"),
        (lambda: Prepend("\ud800"), "surrogate"),
        (lambda: Replace("a", "\ud800"), "surrogate"),
        (lambda: Precompiled(b""), "damaged"),
        (lambda: Precompiled(struct.pack("<2I", 4, 1 << 20)), "points outside"),
        (lambda: Precompiled(odd_charsmap().precompiled_charsmap + b"\xff"), "not UTF-8"),
        (lambda: normalizers.from_json({"type": "NFX"}), "'NFX' is not supported"),
        (lambda: normalizers.from_json({"type": "NFC", "fast": True}), "no option 'fast'"),
        (lambda: normalizers.from_json({}), "with a type"),
        (
            lambda: normalizers.from_json({"type": "Precompiled", "precompiled_charsmap": "?"}),
            "base64",
        ),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(ArrowtokError, match=message):
        make()


def test_a_damaged_charsmap_is_refused_or_still_gives_text():
    rng, refused = random.Random(0), 0
    blob = odd_charsmap().precompiled_charsmap
    used = [place for place, byte in enumerate(blob) if byte]
    for _ in range(200):
        damaged = bytearray(blob)
        damaged[rng.choice(used)] = rng.randrange(256)
        try:
            normalizer = Precompiled(bytes(damaged))
        except ArrowtokError:
            refused += 1
        else:
            normalizer(["a\u0301b \u0308\u0600a\r\nx"]).validate(full=True)
    assert 0 < refused < 200
