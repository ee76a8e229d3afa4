"""Truncation, windows, templates and padding, against tokenizers with the same settings."""

import random
import string

import pytest
from tokenizers import processors

import arrowtok
from tests.parity import EVERY_OUTPUT, as_columns, ours_from, toy_oracle

SPECIALS = [("[S]", 30), ("[E]", 31)]
TEMPLATE = processors.TemplateProcessing("[S] $A [E]", "[S] $A [E] $B:1 [E]:1", SPECIALS)
PROCESSORS = [
    processors.ByteLevel(),
    processors.BertProcessing(*SPECIALS),
    processors.RobertaProcessing(*SPECIALS),
    TEMPLATE,
    processors.TemplateProcessing("$A [E]:2", "$B:1 [S]:3 $A", SPECIALS),
    processors.Sequence([processors.ByteLevel(), TEMPLATE]),
]


def random_row(draw, as_words):
    letters = draw.choices(string.ascii_lowercase + "!", k=draw.choice([0, 1, 2, 5, 9, 14, 60]))
    if as_words:
        return [" ".join(letters[at : at + 2]) for at in range(0, len(letters), 2)]
    return " ".join(letters)


def random_settings(draw, oracle, pair):
    """Set the oracle up at random, and return the same as our options."""
    options = {"add_special_tokens": draw.random() < 0.8}
    if draw.random() < 0.8:
        strategy = draw.choice(["longest_first", "only_first", "only_second"][: 2 + pair])
        length, side = draw.randint(10, 19), draw.choice(["left", "right"])
        options |= {"max_length": length, "truncation": strategy, "truncation_side": side}
        if draw.random() < 0.5:
            options |= {"return_overflowing_tokens": True, "stride": draw.randrange(3)}
        stride = options.get("stride", 0)
        oracle.enable_truncation(length, stride=stride, strategy=strategy, direction=side)
    if draw.random() < 0.6:
        fixed = options.get("max_length") if draw.random() < 0.5 else None
        side, multiple = draw.choice(["left", "right"]), draw.choice([None, 4])
        options |= {"padding": "max_length" if fixed else "longest", "pad_token": "z"}
        options |= {"padding_side": side, "pad_to_multiple_of": multiple}
        oracle.enable_padding(direction=side, pad_id=25, length=fixed, pad_to_multiple_of=multiple)
    return options


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(400))
def test_random_settings(seed):
    draw, oracle = random.Random(seed), toy_oracle()
    oracle.post_processor = draw.choice(PROCESSORS)
    tok, pair, as_words = ours_from(oracle), draw.random() < 0.6, draw.random() < 0.2
    options = random_settings(draw, oracle, pair)
    texts = [[random_row(draw, as_words) for _ in range(6)] for _ in range(1 + pair)]
    if pair and options.get("truncation", "").startswith("only"):
        whole = texts[options["truncation"] == "only_first"]
        whole[:] = [row[: 1 if as_words else 5] for row in whole]

    rows = list(zip(*texts, strict=True)) if pair else texts[0]
    encodings = oracle.encode_batch(rows, as_words, options["add_special_tokens"])
    ours = tok.encode_batch(*texts, is_split_into_words=as_words, **EVERY_OUTPUT, **options)

    windows = options.get("return_overflowing_tokens")
    groups = [[each, *(each.overflowing if windows else ())] for each in encodings]
    expected = as_columns([window for group in groups for window in group])
    if windows:
        expected["overflow_to_sample_mapping"] = [
            n for n, group in enumerate(groups) for _ in group
        ]
    if windows and isinstance(oracle.post_processor, processors.RobertaProcessing):
        # RoBERTa has one type. Without special tokens, tokenizers forgets that after one window.
        expected["token_type_ids"] = [[0] * len(row) for row in expected["input_ids"]]
    assert ours.to_pydict() == expected


def test_errors_where_tokenizers_has_them():
    oracle = toy_oracle()
    tok, first, second = ours_from(oracle), ["a", "a b c d"], ["e", "e f g h i"]
    oracle.enable_truncation(4, strategy="only_second")
    with pytest.raises(Exception, match="too short"):
        oracle.encode(first[1], second[1])
    with pytest.raises(arrowtok.ArrowtokError, match="row 1: the first text leaves no room"):
        tok.encode_batch(first, second, truncation="only_second", max_length=4)
