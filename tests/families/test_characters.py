import random

import pytest
import tokenizers

from arrowtok import ArrowtokError, Tokenizer, families
from tests.families.common import encode_rows, golden
from tests.support import FIXTURES, reference_file

pytestmark = pytest.mark.filterwarnings("ignore:Rows were cut:arrowtok.ArrowtokWarning")


def rebuilt(path, max_length):
    alphabet = list(Tokenizer.from_file(path).get_vocab())[5:]
    return families.characters(alphabet, max_length=max_length)


@pytest.mark.parametrize("load", [Tokenizer.from_file, lambda path: rebuilt(path, 64)])
def test_golden_rows(load):
    ours = load(reference_file("char-wordlevel.tokenizer.json"))
    rows = golden("char-wordlevel.jsonl")
    for row, encoded in encode_rows(ours, rows):
        assert encoded == {"input_ids": row["ids"], "attention_mask": row["attention_mask"]}
        assert ours.decode(row["ids"], skip_special_tokens=True) == row["decoded"]
    options = ("return_token_type_ids", "return_special_tokens_mask", "return_offsets_mapping")
    for row, encoded in encode_rows(ours, rows, **dict.fromkeys(options, True)):
        assert encoded["token_type_ids"] == row["type_ids"]
        assert encoded["special_tokens_mask"] == row["special_tokens_mask"]
        assert encoded["offset_mapping"] == row["offsets"]
    for row in rows:
        pair = None if row["pair"] is None else [row["pair"]]
        windows = ours.encode_batch([row["text"]], pair, return_overflowing_tokens=True)
        assert len(windows) == 1 + row["n_overflowing"]


def test_random_texts_against_tokenizers():
    path = FIXTURES / "characters" / "tokenizer.json"
    ours, oracle = rebuilt(path, 32), tokenizers.Tokenizer.from_file(str(path))
    draw, parts = random.Random(0), [*"aZ9 \n\n\r\tİéÉ😀", "[MASK]", "[mask]", "e\u0301"]
    texts = ["".join(draw.choices(parts, k=draw.randrange(40))) for _ in range(300)]
    assert ours.encode_batch(texts)["input_ids"].to_pylist() == [
        oracle.encode(t).ids for t in texts
    ]


def test_the_alphabet():
    assert families.characters("BAb").encode("aAbc") == [6, 6, 5, 1]
    assert families.characters("BAb", lowercase=False).encode("aAb") == [1, 6, 7]
    assert families.characters("a\n").encode("a\n\n") == [5, 6, 6]
    assert len(families.characters("a").encode_batch(["a" * 99])["input_ids"][0]) == 99


@pytest.mark.parametrize(
    ("alphabet", "options", "message"),
    [
        ("", {}, "some characters"),
        (None, {}, "some characters"),
        (["a", "ch"], {}, "single characters, not 'ch'"),
        ({"a", "b"}, {}, "Sort it"),
        ("\ud800", {}, "lone surrogate"),
        ("a", {"max_length": 0}, "at least 1"),
        ("a", {"lower_case": True}, "Did you mean 'lowercase'"),
    ],
)
def test_errors(alphabet, options, message):
    with pytest.raises(ArrowtokError, match=message):
        families.characters(alphabet, **options)
