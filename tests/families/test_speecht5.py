import random

import pytest

import arrowtok
from arrowtok import AddedToken, Tokenizer, families
from arrowtok.core.cuts import Cuts, Kind
from arrowtok.engine.pipeline import Pipeline
from tests.families.common import SPEECHT5_MODEL, encode_rows, golden
from tests.support import FIXTURES, reference_file

FOLDER = FIXTURES / "speecht5"
PARTS = [
    *"abZ.,'é   \t\n\x01▁½=中",
    "e\u0301",
    "</s>",
    "<s>",
    "<mask>",
    "<ctc_blank>",
    "<unk>",
    "<",
]
# Numbers that the reference reads correctly.
NUMBERS = [" 7 ", " $12.50 ", " -31% ", " 1,204 ", " mp3 "]


def upstream(normalize):
    model = reference_file("test_sentencepiece_bpe_char.model")
    tokenizer = families.speecht5(model, normalize=normalize)
    tokenizer.add_special_tokens({"mask_token": AddedToken("<mask>", lstrip=True)})
    tokenizer.add_tokens(["<ctc_blank>"])
    return tokenizer


@pytest.mark.parametrize("normalize", [False, True])
def test_golden_rows(normalize):
    ours = upstream(normalize)
    assert (ours.vocab_size, len(ours)) == (79, 81)
    rows = [row for row in golden("speecht5.jsonl") if row["normalize"] == normalize]
    assert rows
    for row, encoded in encode_rows(ours, rows):
        assert list(encoded) == ["input_ids", "attention_mask"]
        assert encoded["input_ids"] == row["input_ids"]
        assert ours.tokenize(row["text"]) == row["tokens"]
        assert ours.decode(row["input_ids"]) == row["decoded"]
        assert (
            ours.decode(row["input_ids"], skip_special_tokens=True) == row["decoded_skip_special"]
        )


def test_golden_numbers():
    plain, spelling = upstream(False), upstream(True)
    for row, encoded in encode_rows(spelling, golden("speecht5-numbers.jsonl")):
        if row["status"] in ("ok", "quirk"):
            assert encoded["input_ids"] == plain.encode(row["reference"])
        else:
            assert encoded["input_ids"] == plain.encode(
                spelling.normalizer([row["text"]])[0].as_py()
            )


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("I have 0 apples.", "I have zero apples."),
        ("$0.99", "zero point nine nine dollars"),
        ("$1,000,000", "one million dollars"),
        ("2.005", "two point zero zero five"),
        (".45", "point four five"),
        ("v1.92 6.6cm", "v<unk>.<unk> <unk>.<unk>cm"),
        ("5.12.1", "five point one two.one"),
        ("1,2,3", "one,two,three"),
        ("5%-10%", "five percent-ten percent"),
        ("1" + "0" * 36, "one" + " zero" * 36),
        ("a = b", "a <unk> b"),
    ],
)
def test_no_value_is_lost(text, spoken):
    ours = families.speecht5(SPEECHT5_MODEL, normalize=True)
    assert ours.decode(ours.encode(text)) == f"{spoken}</s>"


@pytest.mark.slow
@pytest.mark.parametrize("normalize", [False, True])
def test_random_texts_against_transformers_and_through_its_folder(tmp_path, normalize):
    from transformers import AutoTokenizer, SpeechT5Tokenizer

    theirs = SpeechT5Tokenizer.from_pretrained(FOLDER, normalize=normalize)
    theirs.save_pretrained(tmp_path / "theirs")
    ours = Tokenizer.from_pretrained(tmp_path / "theirs")
    draw = random.Random(0)
    texts = ["".join(draw.choices(PARTS + NUMBERS, k=draw.randrange(14))) for _ in range(400)]
    expected = theirs(texts)["input_ids"]
    assert ours(texts)["input_ids"] == expected
    for skip in (False, True):
        decoded = theirs.batch_decode(expected, skip_special_tokens=skip)
        assert ours.batch_decode(expected, skip_special_tokens=skip) == decoded
    options = {"padding": True, "return_token_type_ids": True, "return_special_tokens_mask": True}
    pairs = ["a b", "c"], ["d", "e f g"]
    assert dict(ours(*pairs, **options)) == dict(theirs(*pairs, **options))
    for length in range(2, 24):
        options = {"truncation": True, "max_length": length}
        pairs = texts[:30], [text or "a" for text in texts[30:60]]
        assert ours(*pairs, **options)["input_ids"] == theirs(*pairs, **options)["input_ids"]
    options = {"truncation": True, "max_length": 5, "is_split_into_words": True}
    assert dict(ours(["ab", "cd"], **options)) == dict(theirs(["ab", "cd"], **options))

    ours.save_pretrained(tmp_path / "ours")
    assert AutoTokenizer.from_pretrained(tmp_path / "ours")(texts)["input_ids"] == expected


def test_offsets_lead_back_to_the_number():
    ours = families.speecht5(SPEECHT5_MODEL, normalize=True)
    offsets = ours("a 10", return_offsets_mapping=True)["offset_mapping"]
    assert list(map(tuple, offsets)) == [(0, 0), (0, 1), (1, 2), (2, 4), (2, 4), (2, 4), (0, 0)]


def test_words_are_cached_one_by_one():
    definition = families.speecht5(SPEECHT5_MODEL, normalize=True)._definition
    cuts = Pipeline(definition).cuts(definition.model._cuts())
    assert not Cuts.between([Kind.LETTER], [Kind.SPACE]) - cuts


def test_a_job_counts_the_unknown_tokens(tmp_path):
    (tmp_path / "in.txt").write_text("7 cats\n12 dogs, 3 mice\n")
    step = arrowtok.Tokenize(Tokenizer.from_pretrained(FOLDER))
    report = arrowtok.run(tmp_path / "in.txt", tmp_path / "out", [step], num_proc=1)
    assert report.unknown_tokens == 3
