"""Every call gives what transformers gives: values, types and errors."""

import copy
import json
import pickle

import numpy as np
import pytest
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowtok.decoders.ids import IdDecoder
from tests.integrations.transformers.common import (
    EVERY_NAME,
    MODELS,
    assert_same_on_our_engine,
    engine_calls,
    pair,
)
from tests.jobs.folders import reviews
from tests.support import CORPORA, corpus_sample

TEXTS = reviews()["text"].to_pylist()[:40]
PIECES = [
    "the",
    " kettle",
    "  ",
    "\n",
    "É",
    "e\u0301",
    "中文",
    "🙂",
    "12345",
    "'s",
    "\x01",
    "ﬁ",
    ".",
]
PIECES += ["</s>", "[SEP]", "<mask>", "[MASK]", "<|endoftext|>", "<|im_end|>", "\u200b", "\t"]
FLAGS = ["special_tokens_mask", "offsets_mapping", "length", "overflowing_tokens"]

text = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
options = st.fixed_dictionaries(
    {},
    optional={
        "padding": st.sampled_from([True, False, "max_length"]),
        "truncation": st.sampled_from([True, True, False, "only_first", "only_second"]),
        "max_length": st.integers(0, 40),
        "stride": st.integers(0, 2),
        "pad_to_multiple_of": st.sampled_from([None, 1, 4]),
        "padding_side": st.sampled_from(["left", "right"]),
        "return_tensors": st.sampled_from([None, None, "np"]),
        "return_token_type_ids": st.booleans(),
        "return_attention_mask": st.booleans(),
        "add_special_tokens": st.booleans(),
        "split_special_tokens": st.booleans(),
        **{f"return_{name}": st.booleans() for name in FLAGS},
    },
)


def outcome(call):
    try:
        result = call()
    except BaseException as error:  # A panic of tokenizers is no Exception.
        return type(error).__name__, str(error)
    rows = range(len(result.encodings))
    relations = [(result.word_ids(row), result.sequence_ids(row)) for row in rows]
    encodings = [(each.ids, each.offsets, each.tokens, each.type_ids) for each in result.encodings]
    return repr([(name, plain(v)) for name, v in result.items()]), relations, encodings


def plain(value):
    return (value.dtype, [*map(plain, value)]) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("name", EVERY_NAME)
@settings(max_examples=60)
@given(st.lists(text, min_size=2, max_size=4), st.sampled_from([1, 2, 3]), st.booleans(), options)
def test_any_options(name, texts, form, words, chosen):
    rows = [each.split(" ") for each in texts] * 16 if words else texts * 16
    arguments = [[rows], [rows, rows[::-1]], [list(zip(rows, rows[::-1], strict=True))]][form - 1]
    ours, theirs = (
        outcome(lambda each=each: each(*arguments, is_split_into_words=words, **chosen))
        for each in pair(name)
    )
    # Where tokenizers panics, we may give the result that was meant.
    assert ours == theirs or theirs[0] == "PanicException"


@pytest.mark.slow
@pytest.mark.parametrize("corpus", CORPORA)
@pytest.mark.parametrize("name", MODELS)
def test_real_text(name, corpus):
    texts, (ours, theirs) = corpus_sample(corpus, 60), pair(name)
    ids = assert_same_on_our_engine(ours, theirs, texts)["input_ids"]
    assert ours(texts, return_offsets_mapping=True) == theirs(texts, return_offsets_mapping=True)
    for skip in (False, True):
        assert ours.batch_decode(ids, skip) == theirs.batch_decode(ids, skip)


@pytest.mark.parametrize(
    "rows",
    [
        *([*TEXTS, bad] for bad in (None, b"bytes", 7, "\ud800", ["a"], ("a", "b"))),
        [("a", "b")] * 40 + [("a", "b", "c")],
        [("a", "b")] * 40 + ["ab"],
        [[]] * 40,
        np.array(TEXTS),
        [],
    ],
)
@pytest.mark.parametrize("words", [False, True])
def test_bad_input_meets_transformers(rows, words):
    ours, theirs = (
        outcome(lambda each=each: each(rows, is_split_into_words=words))
        for each in pair("wordpiece")
    )
    assert ours == theirs


def test_a_stride_that_transformers_refuses():
    options = {"max_length": 2, "stride": 1, "truncation": True, "add_special_tokens": False}
    with pytest.raises(ValueError, match="stride"):
        pair("wordpiece")[0](TEXTS, return_overflowing_tokens=True, **options)


def test_small_calls_stay_with_transformers():
    ours, theirs = pair("bpe")
    with engine_calls() as calls:
        assert ours(TEXTS[0]) == theirs(TEXTS[0]) and ours(TEXTS[:2]) == theirs(TEXTS[:2])
    assert not calls


@pytest.mark.heavy("torch")
def test_targets_and_tensors():
    torch = pytest.importorskip("torch")
    (ours, theirs), options = pair("wordpiece"), {"padding": True, "return_offsets_mapping": True}
    assert_same_on_our_engine(ours, theirs, TEXTS, text_target=TEXTS[::-1], **options)
    got, expected = (
        each(TEXTS, return_tensors="pt", **options).to("cpu") for each in (ours, theirs)
    )
    with torch.device("meta"):
        assert ours(TEXTS, return_tensors="pt", **options)["input_ids"].is_meta
    for name, tensor in expected.items():
        assert torch.equal(got[name], tensor) and got[name].dtype == tensor.dtype


def test_the_result_is_transformers_own_kind():
    ours, theirs = pair("wordpiece")
    got, expected = assert_same_on_our_engine(ours, theirs, TEXTS, TEXTS), theirs(TEXTS, TEXTS)
    assert isinstance(got, transformers.BatchEncoding) and got.is_fast and got.n_sequences == 2
    assert got[3].tokens == expected[3].tokens and got.char_to_token(3, 5, 1) is not None
    assert got.word_to_chars(3, 2, 1) == expected.word_to_chars(3, 2, 1)
    for again in (pickle.loads(pickle.dumps(got)), copy.copy(got), copy.deepcopy(got), got.copy()):
        assert again == expected and again.word_ids(2) == expected.word_ids(2)
    assert type(got)({"a": [1]}) == {"a": [1]} and got | {"a": 1} == expected | {"a": 1}
    assert json.dumps(got.data) == json.dumps(dict(got)) == json.dumps(dict(expected))
    assert ours.pad(got) == theirs.pad(expected) and repr(got) == repr(expected)


def test_a_result_keeps_the_tokenizer_of_its_moment():
    ours, theirs = (copy.deepcopy(each) for each in pair("wordpiece"))
    got, expected = ours(texts := list(TEXTS)), theirs(TEXTS)
    ours.add_tokens([texts[0][:12]])
    texts.reverse()
    assert (got.tokens(0), got.word_ids(0)) == (expected.tokens(0), expected.word_ids(0))


def test_the_warning_of_a_long_row_is_given():
    ours = copy.deepcopy(pair("bpe")[0])
    ours.deprecation_warnings.clear()
    ours(TEXTS)
    assert not ours.deprecation_warnings
    ours([*TEXTS, "a b " * 2000])
    assert any(ours.deprecation_warnings.values())


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
@pytest.mark.parametrize("clean", [None, True, False])
@pytest.mark.parametrize("skip", [True, False])
def test_decoding(name, skip, clean, monkeypatch):
    (ours, theirs), calls, decode = pair(name), [], IdDecoder.decode
    monkeypatch.setattr(IdDecoder, "decode", lambda *a, **k: calls.append(a) or decode(*a, **k))
    ids = theirs([f"{each} do n't ." for each in TEXTS], padding=True)["input_ids"]
    options = {"skip_special_tokens": skip, "clean_up_tokenization_spaces": clean}
    for rows in (ids, np.array(ids), [*ids, [len(theirs) + 5, 7], []]):
        assert ours.batch_decode(rows, **options) == theirs.batch_decode(rows, **options)
    assert any(call[1] is ids for call in calls)
    with pytest.raises(OverflowError):
        ours.batch_decode([*ids, [-100]])
