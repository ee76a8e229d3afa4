import itertools
import pickle
import random
from dataclasses import fields

import datasets
import numpy as np
import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, ArrowtokWarning, Tokenizer, models
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.tokenizer.transformers_api.keywords import EncodeKeywords
from tests.steps.support import fixture, fixture_oracle
from tests.tokenizer.common import TEXTS, ours, theirs

NAMES = ["bpe", "wordpiece", "FacebookAI/roberta-base", "google-bert/bert-base-cased"]
WORDS = [["Ada", "Lovelace's", "notes", "."], ["unbelievably", "", "two words"]]
OPTIONS = {
    "padding": [False, True, "longest", "max_length", "do_not_pad"],
    "truncation": [None, True, "longest_first"],
    "max_length": [16, 24],
    "pad_to_multiple_of": [8],
    "padding_side": ["left", "right"],
    "stride": [2],
    "add_special_tokens": [False],
    "split_special_tokens": [True],
    "return_attention_mask": [False, True],
    "return_token_type_ids": [False, True],
    "return_special_tokens_mask": [True],
    "return_offsets_mapping": [True],
    "return_overflowing_tokens": [True],
    "return_length": [True],
}
SHAPES = [
    ((TEXTS,), {}),
    ((tuple(TEXTS), TEXTS[::-1]), {}),
    ((TEXTS[3],), {}),
    ((TEXTS[0], TEXTS[2]), {}),
    ((TEXTS[0], ""), {}),
    (([(TEXTS[0], TEXTS[2]), ["a", "b"]],), {}),
    ((WORDS,), {"is_split_into_words": True}),
    ((WORDS, WORDS[::-1]), {"is_split_into_words": True}),
    ((WORDS[0], WORDS[1]), {"is_split_into_words": True}),
    (([],), {"is_split_into_words": True}),
    ((TEXTS,), {"text_target": TEXTS[::-1]}),
    ((), {"text_target": TEXTS[0], "text_pair_target": TEXTS[2]}),
]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
@pytest.mark.parametrize("name", NAMES)
def test_any_call_returns_what_transformers_does(name):
    rng, tok, oracle = random.Random(name), ours(name), theirs(name)
    for texts, fixed in SHAPES * 8:
        options = {key: rng.choice(each) for key, each in OPTIONS.items() if rng.random() < 0.4}
        got, expected = tok(*texts, **fixed, **options), oracle(*texts, **fixed, **options)
        assert list(got.items()) == list(expected.items()), (texts, options)
        for row in range(len(expected.encodings)):
            assert got.word_ids(row) == expected.word_ids(row), (texts, options)
            if not options.get("return_overflowing_tokens"):
                assert got.sequence_ids(row) == expected.sequence_ids(row), (texts, options)


@pytest.mark.parametrize("kind", ["np", pytest.param("pt", marks=pytest.mark.heavy("torch"))])
@pytest.mark.parametrize("text", [TEXTS, TEXTS[0], [""]])
@pytest.mark.parametrize("padding", [True, "max_length"])
@pytest.mark.newest
def test_tensors(kind, text, padding):
    options = {"padding": padding, "return_offsets_mapping": True, "return_length": True}
    got = ours("wordpiece")(text, return_tensors=kind, **options)
    expected = theirs("wordpiece")(text, return_tensors=kind, **options)
    assert got.keys() == expected.keys()
    for name, tensor in expected.items():
        assert (type(got[name]), got[name].dtype) == (type(tensor), tensor.dtype)
        assert got[name].tolist() == tensor.tolist()
    assert got.to("cpu").input_ids is got["input_ids"]


def test_rows_of_different_lengths_as_tensors():
    got, expected = (tok(TEXTS, return_tensors="np") for tok in (ours("bpe"), theirs("bpe")))
    assert [row.tolist() for row in got["input_ids"]] == [r.tolist() for r in expected["input_ids"]]
    with pytest.raises(ArrowtokError, match=r"'input_ids' cannot become a tensor.*padding=True"):
        ours("bpe")(TEXTS, return_tensors="pt")


def test_with_no_limit_nothing_is_cut_or_padded():
    tok = ours("bpe")
    tok.model_max_length = None
    assert tok(TEXTS, truncation=True, padding="max_length") == tok(TEXTS)


def test_a_row_over_the_fixed_width_is_refused_only_when_truncation_is_off_by_name():
    tok = ours("bpe")
    assert tok.encode(TEXTS[3], padding="max_length", max_length=4) == tok.encode(TEXTS[3])
    with pytest.raises(ArrowtokError, match="row 0"):
        tok(TEXTS[3], padding="max_length", max_length=4, truncation=False)


def test_other_containers():
    tok = ours("bpe")
    column = datasets.Dataset.from_dict({"text": TEXTS})["text"]
    for texts in (np.array(TEXTS), pa.array(TEXTS), pa.chunked_array([TEXTS]), column):
        assert tok(texts) == tok(TEXTS)
    assert tok([]) == {"input_ids": [], "attention_mask": []}


def test_positions_in_the_text():
    name = "google-bert/bert-base-cased"
    texts = list(TEXTS)
    got, expected = ours(name)(texts, TEXTS, padding=True), theirs(name)(TEXTS, TEXTS, padding=True)
    texts[0] = "changed before the details are made"
    for encoding in (got, pickle.loads(pickle.dumps(got))):
        for row, at in itertools.product(range(len(TEXTS)), range(40)):
            assert encoding.tokens(row) == expected.tokens(row)
            assert encoding.char_to_token(row, at, 1) == expected.char_to_token(row, at, 1)
            assert encoding.token_to_chars(row, at) == expected.token_to_chars(row, at)
    assert len(pickle.dumps(got)) < 20_000


@pytest.mark.newest
def test_an_existing_tokenize_function_in_map():
    def with_tokenizer(tokenizer):
        def tokenize(batch):
            out = tokenizer(batch["words"], is_split_into_words=True, truncation=True)
            out["labels"] = [
                [-100 if word is None else tags[word] for word in out.word_ids(batch_index=row)]
                for row, tags in enumerate(batch["tags"])
            ]
            return out

        rows = datasets.Dataset.from_dict({"words": WORDS, "tags": [[1, 2, 0, 0], [3, 0, 4]]})
        return rows.map(tokenize, batched=True).to_dict()

    assert with_tokenizer(ours("wordpiece")) == with_tokenizer(theirs("wordpiece"))


@pytest.mark.parametrize("name", [*NAMES, "google-t5/t5-small"])
@pytest.mark.newest
def test_encode_tokenize_and_decode(name):
    tok, oracle = ours(name), theirs(name)
    for text in TEXTS[:4]:
        row, tokens = oracle.encode(text), oracle.tokenize(text)
        assert (tok.encode(text), tok.tokenize(text)) == (row, tokens)
        assert tok.tokenize(text, "b", True) == oracle.tokenize(text, "b", True)
        assert tok.convert_tokens_to_string(tokens) == oracle.convert_tokens_to_string(tokens)
        for skip in (False, True):
            assert tok.decode(row, skip) == oracle.decode(row, skip)
            assert tok.convert_ids_to_tokens(row, skip) == oracle.convert_ids_to_tokens(row, skip)
    matrix = oracle(TEXTS, padding=True, return_tensors="np")["input_ids"]
    for ids in (matrix, list(matrix), matrix.tolist(), matrix[0], matrix[0, 1], []):
        assert tok.decode(ids) == oracle.decode(ids)
    assert tok.batch_decode(matrix, True) == oracle.batch_decode(matrix, True)
    assert tok.batch_decode(pa.array(matrix.tolist())) == oracle.batch_decode(matrix)
    assert tok.batch_decode([]) == []


def test_cleaning_up_spaces():
    tok, oracle = ours("google-t5/t5-small"), theirs("google-t5/t5-small")
    row = tok.encode("Well , I 'm sure it is n't ' so ' !")
    for clean in (None, False, True):
        expected = oracle.decode(row, clean_up_tokenization_spaces=clean)
        assert tok.decode(row, clean_up_tokenization_spaces=clean) == expected
    tok.clean_up_tokenization_spaces = True
    assert tok.decode(row) == expected != tok.decode_batch([row])[0].as_py()


def test_bpe_keeps_its_spaces():
    tok = ours("bpe")
    tok.clean_up_tokenization_spaces = True
    assert tok.decode(tok.encode("a .")) == "a ."
    with pytest.warns(ArrowtokWarning, match="does nothing for a BPE model") as caught:
        assert tok.decode(tok.encode("a ."), clean_up_tokenization_spaces=True) == "a ."
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda tok: tok(), "needs text or text_target"),
        (lambda tok: tok(3), "text must be a string or a list"),
        (lambda tok: tok(["a", None]), "row 1: the text is null"),
        (lambda tok: tok(["a", "b"], "c"), "text_pair must be a batch"),
        (lambda tok: tok("a", ["b"]), "text_pair"),
        (lambda tok: tok(["a", "b"], ["c"]), "text_pair has 1"),
        (lambda tok: tok([["a", "b", "c"]]), "row 0: expected a string"),
        (lambda tok: tok("a", return_tensor="pt"), "Did you mean 'return_tensors'"),
        (lambda tok: tok("a", return_tensors="tf"), "'np' or 'pt'"),
        (lambda tok: tok("a", padding="longer"), "padding must be"),
        (lambda tok: tok.decode("a"), "Expected ids"),
        (lambda tok: tok.decode([1, -100]), "id -100 is not in the vocabulary"),
        (lambda tok: tok.decode([1], skip_special=True), "Did you mean 'skip_special_tokens'"),
        (lambda tok: Tokenizer(models.BPE({"a": 0}))("a", padding=True), "needs a pad token"),
    ],
)
def test_bad_calls(call, cause):
    with pytest.raises(ArrowtokError, match=cause):
        call(ours("bpe"))


def test_the_typed_keywords_are_the_options():
    assert EncodeKeywords.__annotations__ == {
        each.name: each.type for each in fields(EncodeOptions)
    }


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
def test_words_tokens_and_characters_relate_as_in_transformers(name):
    texts = ["It works, mostly.", "Unbelievable"], ["A second  text", "x"]
    ours, theirs = (load(name)(*texts, padding=True) for load in (fixture, fixture_oracle))
    for row, index in itertools.product(range(2), range(len(ours["input_ids"][0]))):
        for method in ("token_to_word", "token_to_sequence"):
            assert getattr(ours, method)(row, index) == getattr(theirs, method)(row, index)
        for text in (0, 1):
            tokens = theirs.word_to_tokens(row, index, text)
            assert ours.word_to_tokens(row, index, text) == tokens
            assert ours.char_to_word(row, index, text) == theirs.char_to_word(row, index, text)
            chars = tokens and theirs.word_to_chars(row, index, text)
            assert ours.word_to_chars(row, index, text) == chars


@pytest.mark.heavy("torch")
def test_a_dtype_casts_no_ids():
    torch = pytest.importorskip("torch")
    encoding = fixture("bpe")(["It works."], return_tensors="pt")
    encoding["weights"] = torch.ones(1)
    kinds = [each.dtype for each in encoding.to(torch.float16).values()]
    assert kinds == [torch.int64, torch.int64, torch.float16]
