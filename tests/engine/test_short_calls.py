"""The short road for a few texts gives what the full one does."""

import random

import numpy as np
import pytest

import arrowtok
from arrowtok import ArrowtokError, Tokenizer
from arrowtok.engine import short_calls
from arrowtok.engine.layout.options import EncodeOptions
from tests.engine import random_pipelines
from tests.engine.test_random_pipelines import SEEDS
from tests.parity import ours_from
from tests.support import FIXTURES

CHOICES = {
    "padding": [True, "max_length"],
    "pad_to_multiple_of": [1, 8],
    "padding_side": ["left", "right"],
    "truncation": [True, False, "only_first"],
    "max_length": [2, 3, 9, 40],
    "truncation_side": ["left", "right"],
    "add_special_tokens": [False],
    "append_eos": [True],
    "split_special_tokens": [True],
    "return_attention_mask": [True, False],
    "return_token_type_ids": [True, False],
    "return_special_tokens_mask": [True],
    "return_tensors": ["np"],
}


def outcome(tok, text, options):
    try:
        result = tok(text, **options)
    except ArrowtokError as error:
        return str(error)
    with np.printoptions(threshold=1 << 20):
        return repr(result)


def assert_same_by_both_roads(tok, text, options):
    short = outcome(tok, text, options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(short_calls, "_MOST_SIZE", 0)
        assert short == outcome(tok, text, options), (text, options)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[::3])
def test_random_pipelines_and_options(seed):
    draw = random.Random(seed)
    tok = ours_from(random_pipelines.tokenizer(draw))
    tok.pad_token = tok.eos_token = min(tok.get_vocab())
    if draw.random() < 0.6:
        single = draw.choice(["A:1 $A B", "$A:1 B:1 A", "A $A", "$A A $A"])
        tok.post_processor = arrowtok.processors.TemplateProcessing(
            single=single, pair="$A $B", special_tokens=[("A", 1), ("B", 2)]
        )
    arrowtok.configure(cache_bytes=draw.choice([0, 500, 1 << 20]))
    for _ in range(20):
        options = {name: draw.choice(each) for name, each in CHOICES.items() if draw.random() < 0.3}
        texts = [random_pipelines.text(draw) for _ in range(draw.randint(1, 4))]
        assert_same_by_both_roads(tok, draw.choice([texts, texts[0]]), options)


@pytest.mark.parametrize(
    "text", ["", " ", "[SEP]", "It [SEP] works.", "\ud800", "a" * 30, "a " * 3000]
)
def test_odd_texts(text):
    tok = Tokenizer.from_pretrained(FIXTURES / "wordpiece")
    arrowtok.configure(max_bytes_per_word=20)
    for options in ({}, {"add_special_tokens": False}, {"padding": "max_length", "max_length": 4}):
        assert_same_by_both_roads(tok, text, options)
        assert_same_by_both_roads(tok, ["It", text, ""], options)


def test_a_sentence_takes_the_short_road_and_gets_lists_of_its_own():
    tok = Tokenizer.from_pretrained(FIXTURES / "wordpiece")
    call = tok._encoder.short_call(EncodeOptions())
    call(["It works."])["input_ids"][0].clear()
    assert call(["It works."]) == {"input_ids": [[2, 152, 200, 18, 3]], "attention_mask": [[1] * 5]}
