import pickle

import datasets
import numpy as np
import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, Tokenize
from arrowtok.steps import output
from arrowtok.tokenizer import as_tokenizer
from tests.steps.support import (
    fixture,
    fixture_oracle,
    ids,
    reviews,
    rows,
    texts,
    toy,
    toy_oracle,
)

WINDOWS = {"max_length": 2, "return_overflowing_tokens": True}


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"padding": "longest", "pad_to_multiple_of": 8, "padding_side": "left"},
        {"padding": "max_length", "truncation": True, "max_length": 12, "return_length": True},
        {"return_special_tokens_mask": True, "return_token_type_ids": True},
        {"truncation": True, "max_length": 9, "stride": 2, "return_overflowing_tokens": True},
    ],
)
def test_columns_equal_transformers(name, options):
    expected = dict(fixture_oracle(name)(reviews()["text"].to_pylist(), **options))
    result = Tokenize(fixture(name), **options)(reviews())
    assert {key: result[key].to_pylist() for key in expected} == expected
    sources = expected.get("overflow_to_sample_mapping", range(len(reviews())))
    assert result.select(reviews().column_names) == reviews().take(list(sources))


def test_pairs_equal_transformers():
    first = reviews()["text"].to_pylist()
    options = {"truncation": "longest_first", "max_length": 20, "return_token_type_ids": True}
    expected = dict(fixture_oracle("wordpiece")(first, first[::-1], **options))
    step = Tokenize(fixture("wordpiece"), column="a", pair_column="b", **options)
    assert step({"a": first, "b": first[::-1]}) == expected


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())],
)
def test_sliced_and_chunked_columns_of_any_text_type(kind):
    parts = (["z", "a"], [], ["b c d", "e"])
    column = pa.chunked_array([pa.array(part, kind) for part in parts])[1:]
    result = Tokenize(toy(), **WINDOWS)(pa.table({"text": column}))
    assert result["input_ids"].to_pylist() == rows("a bc d e")
    assert result["text"].to_pylist() == ["a", "b c d", "b c d", "e"]
    assert result["text"].type == kind
    batch = pa.record_batch({"text": pa.array(["z", "b c d"], kind)})[1:]
    assert Tokenize(toy(), **WINDOWS)(batch)["text"].to_pylist() == ["b c d"] * 2


@pytest.mark.parametrize("options", [{}, WINDOWS, {"padding": True, "nulls": "drop"}])
def test_types_do_not_depend_on_the_data(options):
    step = Tokenize(toy(), **options)
    schema = step(texts("a b c")).schema
    assert schema.field("input_ids").type == pa.list_(pa.int32())
    for empty in (texts(), texts(""), pa.Table.from_batches([], texts().schema)):
        assert step(empty).schema == schema


@pytest.mark.parametrize(
    ("nulls", "expected", "kept"),
    [
        ("keep", [ids("a"), None, []], [0, 1, 2]),
        ("empty", [ids("a"), [], []], [0, 1, 2]),
        ("drop", [ids("a"), []], [0, 2]),
    ],
)
def test_nulls(nulls, expected, kept):
    result = Tokenize(toy(), nulls=nulls)(texts("a", None, "", n=[0, 1, 2])).to_pydict()
    assert (result["input_ids"], result["n"]) == (expected, kept)


@pytest.mark.parametrize("form", [pa.record_batch, pa.table, dict])
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": ["a", None], "b": ["a", "b"]}, r"column 'text', row 1: .*nulls="),
        ({"text": ["a", "b"], "b": ["a", None]}, r"column 'b', row 1: .*nulls="),
        ({"text": [1], "b": ["a"]}, r"'text' holds int64, not text.*'b' \(string\)"),
        ({"body": ["a"], "b": ["a"]}, r"no column 'text'.*'body' \(string\)"),
    ],
)
def test_bad_columns_are_named(form, columns, message):
    with pytest.raises(ArrowtokError, match=message):
        Tokenize(toy(), pair_column="b")(form(columns))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ({"text": ["a", "\ud800"]}, "column 'text', row 1: .*surrogate"),
        ({"text": ["a", 3]}, "column 'text', row 1: expected a string"),
        ({"text": "a"}, "batched=True"),
        (["a"], "named columns, not list"),
    ],
)
def test_bad_python_batches(batch, message):
    with pytest.raises(ArrowtokError, match=message):
        Tokenize(toy())(batch)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_lenght": 3}, "Did you mean 'max_length'"),
        ({"padding": "max"}, "padding must be"),
        ({"max_target_length": 3}, "needs target_column"),
        ({"word_labels_column": "tags"}, "needs is_split_into_words"),
        ({"text_prefix": "a", "is_split_into_words": True}, "text_prefix cannot"),
        ({"padding": True, "pad_token": "?"}, "not in the vocabulary"),
    ],
)
def test_bad_options_raise_before_any_row(options, message):
    with pytest.raises(ArrowtokError, match=message):
        Tokenize(toy(), **options)


def test_a_step_keeps_the_tokenizer_as_it_was():
    tokenizer = as_tokenizer(toy_oracle())
    step = Tokenize(tokenizer, padding=True)
    tokenizer.pad_token = "z"
    for each in (step, pickle.loads(pickle.dumps(step))):
        assert each == step
        assert each(texts("a", "b c"))["input_ids"].to_pylist() == rows("a_ bc")


def test_prefixes():
    step = Tokenize(
        toy(), pair_column="b", text_prefix="q ", output_prefix="x_", return_offsets_mapping=True
    )
    result = step(texts("a b", b=["c"])).to_pydict()
    assert list(result) == ["text", "b", "x_input_ids", "x_attention_mask", "x_offset_mapping"]
    assert result["text"] == ["a b"]
    assert result["x_input_ids"] == rows("qabc")
    assert result["x_offset_mapping"] == [[[0, 0], [0, 1], [2, 3], [0, 1]]]


def test_a_table_too_large_for_one_array_comes_in_chunks(monkeypatch):
    table = pa.table({"text": ["a", "a b c d e", None, "b", "c d"] * 4, "n": range(20)})
    for options in ({"padding": "longest"}, WINDOWS):
        step = Tokenize(toy(), nulls="drop", **options)
        whole = step(table)
        with monkeypatch.context() as patch:
            patch.setattr(output, "CHUNK_BYTES", 16)
            chunked = step(table)
            with pytest.raises(ArrowtokError, match="row 2:"):
                Tokenize(toy(), **options)(table)
        assert chunked["input_ids"].num_chunks > 1
        assert chunked == whole


@pytest.mark.slow
def test_a_table_of_more_than_two_gibibytes_of_text():
    chunk = pa.array(["a b " * 2**18] * 16)
    table = pa.table({"text": pa.chunked_array([chunk] * 129 + [["c"]])})
    result = Tokenize(toy(), max_length=2)(table)
    assert result["input_ids"].to_pylist() == rows("ab " * 16 * 129 + "c")


def test_a_record_batch_of_too_many_ids_is_refused():
    step = Tokenize(toy(), padding="max_length", max_length=2**30)
    with pytest.raises(ArrowtokError, match="fewer rows"):
        step(texts("a", "b"))


@pytest.mark.parametrize("options", [{}, {"max_length": 7, "return_overflowing_tokens": True}])
def test_word_labels_go_to_first_tokens(options):
    words = [text.split() for text in reviews()["text"].to_pylist()] + [[]]
    tags = [list(range(10 * row, 10 * row + len(each))) for row, each in enumerate(words)]
    options = options | {"is_split_into_words": True, "padding": True}
    oracle = fixture_oracle("wordpiece")(words, truncation=True, **options)
    expected = []
    for at, row in enumerate(oracle.get("overflow_to_sample_mapping", range(len(words)))):
        own = oracle.word_ids(at)
        pairs = zip([None, *own], own, strict=False)
        expected.append([-100 if now in (None, then) else tags[row][now] for then, now in pairs])
    step = Tokenize(fixture("wordpiece"), column="words", word_labels_column="tags", **options)
    result = step(pa.table({"words": words, "tags": tags}))
    assert result["labels"].to_pylist() == expected
    assert "word_ids" not in result.column_names


def test_word_labels_must_match_the_words():
    step = Tokenize(toy(), is_split_into_words=True, word_labels_column="tags")
    with pytest.raises(ArrowtokError, match="column 'tags', row 1: there are 1 labels for 2 words"):
        step({"text": [["a"], ["b", "c"]], "tags": [[1], [2]]})
    with pytest.raises(ArrowtokError, match="not lists of integers"):
        step({"text": [["a"]], "tags": [[0.5]]})
    with pytest.raises(ArrowtokError, match="holds names, not integers"):
        step({"text": [["a"]], "tags": [["PER"]]})


def test_targets_equal_transformers():
    sources = reviews()["text"].to_pylist()
    targets, oracle = sources[::-1], fixture_oracle("wordpiece")
    options = {"padding": "max_length", "truncation": True}
    step = Tokenize(
        fixture("wordpiece"), target_column="to", max_length=30, max_target_length=20, **options
    )
    result = step({"text": sources, "to": targets})
    expected = oracle(text_target=targets, max_length=20, return_tensors="np", **options)
    assert result["input_ids"] == oracle(sources, max_length=30, **options)["input_ids"]
    labels = np.where(expected["attention_mask"], expected["input_ids"], -100)
    assert result["labels"] == labels.tolist()


def test_padding_with_eos_masks_labels_by_position():
    tokenizer = toy_oracle(template="<s> $A", pad_token="</s>")
    step = Tokenize(
        tokenizer, target_column="text", append_eos=True, padding="max_length", max_length=5
    )
    assert step({"text": ["a"]}) == {
        "input_ids": rows("^a$$$"),
        "attention_mask": [[1, 1, 1, 0, 0]],
        "labels": rows("^a$--"),
    }


@pytest.mark.parametrize(
    ("nulls", "sources", "labels"),
    [
        ("drop", rows("a"), rows("x")),
        ("keep", [ids("a"), None, None], [ids("x"), None, None]),
        ("empty", rows("a _ c"), rows("x-- yyy ---")),
    ],
)
def test_a_null_on_either_side_affects_the_whole_row(nulls, sources, labels):
    step = Tokenize(toy(), target_column="to", padding=True, nulls=nulls)
    result = step(texts("a", None, "c", to=["x", "y y y", None])).to_pydict()
    assert (result["input_ids"], result["labels"]) == (sources, labels)


def test_each_window_has_its_rows_target():
    step = Tokenize(toy(), target_column="to", **WINDOWS)
    assert step(texts("a b c", "d", to=["x", "y"]))["labels"].to_pylist() == rows("x x y")


TAGS = ["O", "B-LOC", "I-LOC"]


def tagging(label_names):
    options = {"column": "words", "is_split_into_words": True, "word_labels_column": "ner"}
    return Tokenize(toy(), **options, label_names=label_names)


@pytest.mark.parametrize(
    "names",
    [TAGS, datasets.ClassLabel(names=TAGS), datasets.Sequence(datasets.ClassLabel(names=TAGS))],
)
@pytest.mark.parametrize("tags", [[["I-LOC"], [], ["O", None, "B-LOC"]], [[2], [], [0, None, 1]]])
def test_word_labels_may_be_names(names, tags):
    batch = pa.record_batch({"words": [["a"], [], ["b c", "d", "e"]], "ner": tags})
    assert tagging(names) == tagging(TAGS)
    assert tagging(names)(batch)["labels"].to_pylist() == [[2], [], [0, -100, -100, 1]]
    assert tagging(names)(batch[2:])["labels"].to_pylist() == [[0, -100, -100, 1]]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (None, "'ner' holds names.*in label_names"),
        (TAGS, "column 'ner', row 2: 'B-LOK' is not in label_names. Did you mean 'B-LOC'"),
        (["O", "O"], "'O' more than once"),
        ("O,B-LOC", "must be a list of names"),
        ({"O", "B-LOK"}, "must be a list of names"),
    ],
)
def test_faulty_label_names(names, cause):
    with pytest.raises(ArrowtokError, match=cause):
        tagging(names)({"words": [["a"], [], ["b", "c"]], "ner": [["O"], [], ["B-LOK", "O"]]})


def test_label_names_need_their_column():
    with pytest.raises(ArrowtokError, match="label_names needs word_labels_column"):
        Tokenize(toy(), label_names=TAGS)
