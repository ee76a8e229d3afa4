"""What each option of `encode_batch` does, and what it refuses."""

import pyarrow as pa
import pytest
import tokenizers

from arrowtok import ArrowtokError, ArrowtokWarning, processors
from tests.parity import EVERY_OUTPUT, ids_of, ours_from, toy_oracle

A, B, C, D, PAD = 0, 1, 2, 3, 25


@pytest.fixture
def toy():
    tok = ours_from(toy_oracle())
    tok.pad_token = "z"
    return tok


def letters(rows):
    return ["".join(chr(ord("a") + id) for id in row) for row in rows]


def test_types_do_not_depend_on_the_data(toy):
    options = EVERY_OUTPUT | {"return_position_ids": True, "return_length": True, "nulls": "keep"}
    options |= {"return_overflowing_tokens": True, "max_length": 2, "padding": True}
    numbers, flags = pa.list_(pa.int32()), pa.list_(pa.int8())
    expected = {
        "input_ids": numbers,
        "token_type_ids": flags,
        "attention_mask": flags,
        "special_tokens_mask": flags,
        "offset_mapping": pa.list_(pa.list_(pa.int32(), 2)),
        "word_ids": numbers,
        "sequence_ids": flags,
        "position_ids": numbers,
        "length": pa.int32(),
        "overflow_to_sample_mapping": pa.int64(),
    }
    for texts in ([], [""], [None], pa.nulls(2), pa.chunked_array([], pa.string()), ["a b c"]):
        batch = toy.encode_batch(texts, **options)
        batch.validate(full=True)
        assert batch.schema == pa.schema(expected)


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())],
    ids=str,
)
def test_any_text_column_sliced_or_chunked(toy, kind):
    array = pa.array(["a", "b c", None, "d", "a"], kind)
    for column in (array[1:], pa.chunked_array([array[1:2], array[2:2], array[2:]])):
        assert ids_of(toy, column, nulls="keep") == [[B, C], None, [D], [A]]


@pytest.mark.parametrize(
    ("nulls", "expected"),
    [
        ("keep", [[A], None, [PAD]]),
        ("empty", [[A], [PAD], [PAD]]),
        ("drop", [[A], [PAD]]),
    ],
)
def test_nulls(toy, nulls, expected):
    assert ids_of(toy, ["a", None, ""], nulls=nulls, padding=True) == expected
    words = [["a"], None, []]
    assert ids_of(toy, words, nulls=nulls, padding=True, is_split_into_words=True) == expected


def test_a_null_in_either_text_is_the_pairs(toy):
    first, second = ["a", None, "c"], ["b", "b", None]
    assert ids_of(toy, first, second, nulls="keep") == [[A, B], None, None]
    assert ids_of(toy, first, second, nulls="empty") == [[A, B], [B], [C]]
    with pytest.raises(ArrowtokError, match=r"text_pair, row 1: the text is null.*nulls="):
        toy.encode_batch(["a", "b"], ["a", None])


def test_dropped_rows_keep_their_numbers(toy):
    texts, options = [None, "a", None, "a b c"], {"nulls": "drop", "max_length": 2}
    windows = toy.encode_batch(texts, return_overflowing_tokens=True, **options)
    assert windows["overflow_to_sample_mapping"].to_pylist() == [1, 3, 3]
    with pytest.raises(ArrowtokError, match="row 3: 3 tokens do not fit the fixed padding of 2"):
        toy.encode_batch(texts, padding="max_length", truncation=False, **options)


def test_windows_overlap_by_the_stride(toy):
    rows = ids_of(
        toy, [" ".join("abcdefghij")], max_length=4, stride=1, return_overflowing_tokens=True
    )
    assert letters(rows) == ["abcd", "defg", "ghij"]


def test_windows_that_cannot_advance_name_the_row_and_the_room(toy):
    options = {"max_length": 6, "stride": 2, "truncation": "only_second"}
    with pytest.raises(ArrowtokError, match=r"row 1: .* room for 2 tokens of the second text"):
        toy.encode_batch(
            ["a", "a b c d"], ["e", "e f g h i"], return_overflowing_tokens=True, **options
        )


def test_the_odd_token_goes_to_the_longer_of_two_long_texts(toy):
    long, longer = "a " * 3000, "b " * 3001
    assert letters(ids_of(toy, [long, longer], [longer, long], max_length=5)) == ["aabbb", "bbbaa"]


def test_eos_is_appended_once_and_masked_by_position(toy):
    toy.eos_token = toy.pad_token = "e"
    toy.post_processor = processors.TemplateProcessing(single="s $A", special_tokens=[("s", 18)])
    batch = toy.encode_batch(["a", "a b c d"], append_eos=True, padding="max_length", max_length=5)
    assert letters(batch["input_ids"].to_pylist()) == ["saeee", "sabce"]
    assert batch["attention_mask"].to_pylist() == [[1, 1, 1, 0, 0], [1] * 5]
    toy.post_processor = processors.TemplateProcessing(single="$A e", special_tokens=[("e", 4)])
    assert letters(ids_of(toy, ["a"], append_eos=True)) == ["ae"]


@pytest.mark.parametrize(("side", "positions"), [("right", [0, 1, 0]), ("left", [0, 0, 1])])
def test_positions_skip_padding_and_length_counts_it(toy, side, positions):
    options = {"return_position_ids": True, "return_length": True}
    batch = toy.encode_batch(["a b", "a b c"], padding=True, padding_side=side, **options)
    assert batch["position_ids"].to_pylist() == [positions, [0, 1, 2]]
    assert batch["length"].to_pylist() == [3, 3]


def test_stored_settings_apply_until_overridden_and_warn_once():
    oracle = toy_oracle()
    oracle.enable_truncation(3)
    oracle.enable_padding(pad_id=PAD, pad_token="z", length=3, direction="left")
    tok = ours_from(oracle)
    assert letters(ids_of(tok, ["a"])) == ["zza"]
    assert letters(ids_of(tok, ["a", "a b c d"], max_length=2)) == ["za", "ab"]
    assert letters(ids_of(tok, ["a", "a b c d"], truncation=False, padding=False)) == ["a", "abcd"]
    with pytest.warns(ArrowtokWarning, match="cut to 3 tokens"):
        assert letters(ids_of(tok, ["a b c d"])) == ["abc"]
    assert letters(ids_of(tok, ["a b c d"])) == ["abc"]  # A second warning would fail the test.


@pytest.mark.parametrize(
    ("options", "kept"),
    [({}, 3), ({"pad_to_multiple_of": 2}, 4), ({"padding": False}, 5), ({"padding": True}, 5)],
)
def test_asked_truncation_cuts_to_the_width_of_stored_padding(options, kept):
    oracle = toy_oracle()
    oracle.enable_padding(pad_id=PAD, pad_token="z", length=3)
    tok = ours_from(oracle)
    tok.model_max_length = 5
    assert letters(ids_of(tok, ["a b c d e f"], truncation=True, **options)) == ["abcde"[:kept]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_len": 3}, "Did you mean 'max_length'"),
        ({"padding": "longer"}, "padding must be"),
        ({"max_length": 0}, "at least 1"),
        ({"max_length": "8"}, "must be int"),
        ({"padding": True}, "needs a pad token.*pad_token="),
        ({"padding": True, "pad_token": "<pad>"}, "not in the vocabulary"),
        ({"padding": "max_length", "pad_token": "z"}, "Pass max_length"),
        ({"truncation": True}, "Pass max_length"),
        ({"truncation": "only_second", "max_length": 3}, "needs a second text"),
        ({"pad_to_multiple_of": 8}, "needs padding"),
        ({"stride": 2, "max_length": 4}, "needs return_overflowing_tokens"),
        ({"append_eos": True}, "needs an EOS token"),
        ({"is_split_into_words": True}, "row 0: expected a list of words for is_split_into_words"),
    ],
)
def test_refused_options(options, message):
    with pytest.raises(ArrowtokError, match=message):
        ours_from(toy_oracle()).encode_batch(["a"], **options)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a", "b\ud800"], "row 1: character 1 is a lone surrogate"),
        (["a", 7], "row 1: expected a string, not int"),
        (pa.array([b"a", b"b\xe4\xb8"]).view(pa.string()), "row 1: byte 1 is not valid UTF-8"),
        (pa.array([b"\xe4\xb8", b"\xad"]).view(pa.string()), "row 0: byte 0 is not valid UTF-8"),
        (pa.array([1]), "Expected text, not int64"),
        ("a b", "Expected a list"),
    ],
)
def test_refused_text(toy, texts, message):
    with pytest.raises(ArrowtokError, match=message):
        toy.encode_batch(texts)


def test_a_word_that_the_model_cannot_encode_names_its_row():
    oracle = toy_oracle()
    oracle.model = tokenizers.models.WordLevel({"a": 0}, unk_token="missing")
    with pytest.raises(ArrowtokError, match="row 2"):
        ours_from(oracle).encode_batch(["a a", "a", "a b", "b"])


def test_too_many_ids_for_one_array_are_refused_before_any_is_written(toy):
    with pytest.raises(ArrowtokError, match="at most 2,147,483,647 ids"):
        toy.encode_batch(["a"] * 3000, padding="max_length", max_length=1_000_000)
