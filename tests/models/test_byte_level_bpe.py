"""BPE straight from bytes, against tokenizers on the same words in the byte alphabet."""

import random

import pytest
import tokenizers

import arrowtok
from arrowtok import models, pre_tokenizers
from arrowtok.core.byte_alphabet import BYTE_ALPHABET
from tests.parity import ids_of

CHARACTERS = "ab\0é中"


def spelled(text):
    return "".join(BYTE_ALPHABET[byte] for byte in text.encode())


def random_model(draw):
    """Merges in any order, several for one token, and tokens that none makes."""
    tokens, merges = sorted(set(spelled(CHARACTERS))), []
    for _ in range(draw.choice([0, 10, 60, 300])):
        left, right = (draw.choice(tokens[: draw.choice([8, 20, 999])]) for _ in "lr")
        if len(left + right) < 90:
            merges.append((left, right))
            tokens += [] if left + right in tokens else [left + right]
    if draw.random() < 0.5:
        draw.shuffle(merges)
    strays = ("".join(draw.choices(CHARACTERS, k=draw.randint(2, 14))) for _ in range(30))
    tokens = list(dict.fromkeys([*tokens, *map(spelled, strays), "not spelled in bytes"]))
    ids = draw.sample(range(draw.choice([1000, 10**6])), len(tokens))
    return dict(zip(tokens, ids, strict=True)), merges


def both(vocab, merges, **options):
    whole = {"add_prefix_space": False, "use_regex": False}
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, merges, **options))
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(**whole)
    model = models.BPE(vocab, merges, **options)
    return arrowtok.Tokenizer(model, pre_tokenizer=pre_tokenizers.ByteLevel(**whole)), theirs


@pytest.mark.parametrize("seed", range(60))
def test_random_models(seed):
    draw = random.Random(seed)
    vocab, merges = random_model(draw)
    ours, theirs = both(vocab, merges, ignore_merges=bool(seed % 2))
    decode = tokenizers.decoders.ByteLevel().decode
    known = [text for token in vocab if spelled(text := decode([token])) == token]
    words = [*known, *("".join(draw.choices(known, k=draw.choice([2, 3, 30]))) for _ in range(600))]
    assert ids_of(ours, words) == [each.ids for each in theirs.encode_batch(words)]


@pytest.mark.parametrize("unk_token", [None, "?"])
def test_a_byte_that_the_vocabulary_lacks(unk_token):
    ours, theirs = both({"a": 0, "b": 1, "ab": 2, "?": 3}, [("a", "b")], unk_token=unk_token)
    words = ["ab", "acb", "c", "abab"]
    assert ids_of(ours, words) == [each.ids for each in theirs.encode_batch(words)]


def test_tokens_that_share_an_id():
    ours, theirs = both({"a": 0, "b": 1, "c": 1, "ab": 2, "abb": 3}, [("a", "b"), ("ab", "b")])
    words = ["ac", "acb", "abc", "cc"]
    assert ids_of(ours, words) == [each.ids for each in theirs.encode_batch(words)]
