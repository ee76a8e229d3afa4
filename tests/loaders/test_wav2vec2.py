"""wav2vec2's character vocabulary against transformers' Wav2Vec2CTCTokenizer."""

import json
import random

import pytest
from transformers import Wav2Vec2CTCTokenizer

from arrowtok import ArrowtokError, Tokenizer
from tests.support import corpus_sample, hub_folder
from tests.tokenizer.common import TEXTS, ids

LETTERS = {token: id for id, token in enumerate(["a", "b", "ch", "é", "|", "_", "[UNK]", "[PAD]"])}
BRACKETED = {"unk_token": "[UNK]", "pad_token": "[PAD]"}


def assert_same(tok, oracle, texts=()):
    rng, vocabulary = random.Random(0), oracle.get_vocab()
    assert tok.get_vocab() == vocabulary
    parts = [*vocabulary, *"    \n\t?z"]
    texts = [*TEXTS, *texts, *("".join(rng.choices(parts, k=9)) for _ in range(500))]
    assert tok(texts, padding=True) == oracle(texts, padding=True)
    cut = {"max_length": 7, "truncation": True}
    assert (
        ids(tok, texts[2:], texts[:1:-1], **cut) == oracle(texts[2:], texts[:1:-1], **cut).input_ids
    )
    frames = [rng.choices(range(len(oracle)), k=9) for _ in range(300)]
    frames = [[id for id in row for _ in range(rng.randint(1, 3))] for row in frames]
    rows = [*frames, *ids(tok, texts)]
    for options in ({}, {"skip_special_tokens": True}, {"clean_up_tokenization_spaces": True}):
        assert tok.batch_decode(rows, **options) == oracle.batch_decode(rows, **options)


def saved(folder, vocabulary, **options):
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    oracle = Wav2Vec2CTCTokenizer(folder / "vocab.json", **options)
    oracle.save_pretrained(folder)
    return oracle


@pytest.mark.slow
def test_the_published_model(tmp_path):
    folder = hub_folder("facebook/wav2vec2-base-960h")
    tok, oracle = Tokenizer.from_pretrained(folder), Wav2Vec2CTCTokenizer.from_pretrained(folder)
    texts = corpus_sample("short", 500)
    assert_same(tok, oracle, [*texts, *map(str.upper, texts)])
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path) == tok


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"word_delimiter_token": "_"}, {"replace_word_delimiter_char": "+"}]
)
def test_a_vocabulary_made_for_fine_tuning(tmp_path, options):
    # Not loaded again, since transformers 5 then encodes with "|" whatever the delimiter was.
    oracle = saved(tmp_path, LETTERS, **BRACKETED, **options)
    assert_same(Tokenizer.from_pretrained(tmp_path), oracle)


def test_one_vocabulary_for_each_language(tmp_path):
    other = dict(zip(LETTERS, [3, 1, 2, 0, 4, 5, 6, 7], strict=True))
    saved(tmp_path, {"eng": LETTERS, "fra": other}, **BRACKETED, target_lang="eng")
    for keywords in ({}, {"target_lang": "fra"}):
        oracle = Wav2Vec2CTCTokenizer.from_pretrained(tmp_path, **keywords)
        assert Tokenizer.from_pretrained(tmp_path, **keywords)("a é") == oracle("a é")
    with pytest.raises(ArrowtokError, match=r"target_lang='fr'\. Did you mean 'fra'"):
        Tokenizer.from_pretrained(tmp_path, target_lang="fr")


def test_uppercasing_is_refused(tmp_path):
    saved(tmp_path, LETTERS, **BRACKETED, do_lower_case=True)
    with pytest.raises(ArrowtokError, match=r"do_lower_case.* is not supported"):
        Tokenizer.from_pretrained(tmp_path)
