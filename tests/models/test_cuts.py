import json
import random

import pytest

from arrowtok import models
from arrowtok.core.cuts import Kind, kind_table
from arrowtok.models import BPE
from tests.models.random_models import our_tokens, random_bpe, word
from tests.support import reference_file

CHARACTERS = "ab1 ▁é中😀?\t"


@pytest.mark.slow
def test_a_word_cut_where_the_model_allows_keeps_its_ids_and_ranges():
    checked = 0
    for seed in range(300):
        rng = random.Random(seed)
        model = models.from_json(random_bpe(rng, CHARACTERS, plain=True))
        safe = model._cuts().safe
        for text in (word(rng, 12, CHARACTERS + "zñ文") for _ in range(15)):
            kinds = kind_table()[list(map(ord, text))]
            places = [at for at in range(1, len(text)) if safe[kinds[at - 1], kinds[at]]]
            parts = [text[a:b] for a, b in zip([0, *places], [*places, None], strict=True)]
            whole, *by_part = our_tokens(model, [text, *parts])
            bases = [len(text[:at].encode()) for at in (0, *places)]
            assert whole == [
                (id, base + start, base + end)
                for base, tokens in zip(bases, by_part, strict=True)
                for id, start, end in tokens
            ], (seed, text)
            checked += len(places)
    assert checked > 5000


@pytest.mark.slow
def test_a_llama_style_model_is_cut_before_each_word():
    file = json.loads(reference_file("mistral-v1.converted.tokenizer.json").read_bytes())
    safe = models.from_json(file["model"])._cuts().safe
    assert safe[[Kind.LETTER, Kind.DIGIT, Kind.PUNCTUATION, Kind.IDEOGRAPH], Kind.WORD_MARKER].all()
    assert not safe[Kind.WORD_MARKER, Kind.WORD_MARKER]
    assert not safe[Kind.LETTER, Kind.LETTER]


@pytest.mark.parametrize(
    "option",
    [
        {"continuing_subword_prefix": "##"},
        {"end_of_word_suffix": "</w>"},
        {"ignore_merges": True},
        {"dropout": 0.1},
        {"unk_token": None},
    ],
)
def test_options_that_look_at_the_whole_word_allow_no_cuts(option):
    assert BPE({"a": 0, "?": 1}, unk_token="?")._cuts()
    assert not BPE({"a": 0, "?": 1}, **{"unk_token": "?"} | option)._cuts()
