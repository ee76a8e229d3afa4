import warnings
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize
from arrowtok.steps.chain import Chain
from arrowtok.steps.chain.states import states_from_bytes, states_to_bytes
from arrowtok.steps.context import total_reported
from arrowtok.steps.pack import packer
from tests.steps.support import ids, rows, texts, toy, toy_oracle
from tests.support import data_file, hub_folder

IDS = pa.list_(pa.int32())


def tokens(text, **more):
    return pa.record_batch({"input_ids": pa.array(rows(text), IDS), **more})


def numbered(lengths):
    """Documents in which every token has an id of its own."""
    bounds = np.cumsum([0, *lengths]).tolist()
    return pa.record_batch(
        {"input_ids": pa.array([range(*each) for each in pairwise(bounds)], IDS)}
    )


def packed(steps, *batches):
    one = Chain(steps, batches[0].schema).start()
    output = [each for batch in batches for each in one.feed(batch)] + list(one.flush())
    return pa.Table.from_batches(output, one.schema).to_pydict(), total_reported(one.counts)


@pytest.mark.parametrize(
    ("options", "expected", "lengths", "dropped"),
    [
        ({}, "abcd efgh ijkl mn", [[4], [4], [1, 3], [2]], 0),
        ({"remainder": "drop"}, "abcd efgh ijkl", [[4], [4], [1, 3]], 2),
        ({"remainder": "pad"}, "abcd efgh ijkl mn__", [[4], [4], [1, 3], [2]], 0),
        ({"strategy": "best_fit"}, "abcd efgh ijkl mn", [[4], [4], [1, 3], [2]], 0),
        ({"strategy": "best_fit", "long_rows": "truncate"}, "abcd jkl mn", [[4], [3], [2]], 5),
        ({"strategy": "best_fit", "long_rows": "drop"}, "jkl mn", [[3], [2]], 9),
        (
            {"strategy": "best_fit", "long_rows": "drop", "remainder": "pad"},
            *("jkl_ mn__", [[3], [2]], 9),
        ),
    ],
)
def test_rows_of_nine_three_and_two(options, expected, lengths, dropped):
    result, counts = packed(Pack(4, **options), tokens("abcdefghi jkl mn"))
    assert (result["input_ids"], result["seq_lengths"]) == (rows(expected), lengths)
    assert (counts["tokens"], counts["dropped_tokens"]) == (14 - dropped, dropped)
    assert (counts["capacity"], counts["padding"]) == (4 * len(lengths), expected.count("_"))
    assert Pack(4, **options)(tokens("abcdefghi jkl mn")).to_pydict() == result


def test_position_ids_come_without_a_mask_and_first_labels_are_ignored():
    step = Pack(4, remainder="pad", return_position_ids=True, return_labels=True)
    assert step(Tokenize(toy())(texts("a b c", "d e f"))).to_pydict() == {
        "input_ids": rows("abcd ef__"),
        "position_ids": [[0, 1, 2, 0], [0, 1, 0, 1]],
        "labels": rows("-bc- -f--"),
        "seq_lengths": [[3, 1], [2]],
    }


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_per_token_columns_are_packed_alike_without_their_padding(side, strategy):
    tokenize = Tokenize(
        toy(),
        padding=True,
        padding_side=side,
        nulls="keep",
        append_eos=True,
        return_offsets_mapping=True,
        return_word_ids=True,
        return_length=True,
    )
    batch = tokenize(texts("a", None, "b c", labels=[0, 1, 0], tags=[["x"], [], []]))
    batch = batch.append_column("weights", batch["attention_mask"].cast(pa.list_(pa.float32())))
    assert Pack(6, strategy=strategy, remainder="pad")(batch).to_pydict() == {
        "input_ids": rows("a$bc$_"),
        "attention_mask": [[1, 1, 1, 1, 1, 0]],
        "offset_mapping": [[[0, 1], [0, 0], [0, 1], [2, 3], [0, 0], [0, 0]]],
        "word_ids": [[0, None, 0, 1, None, None]],
        "weights": [[1, 1, 1, 1, 1, 0]],
        "seq_lengths": [[2, 3]],
    }


def test_in_a_job_padding_is_the_tokenizers():
    steps = [Tokenize(toy(), padding=True, pad_token="z"), Pack(3, remainder="pad")]
    assert packed(steps, texts("a"))[0]["input_ids"] == rows("azz")


def test_labelled_rows_need_a_strategy():
    batch = tokens("abc de", labels=rows("--c de"))
    with pytest.raises(ArrowtokError, match="choose how to pack"):
        Pack(5)(batch)
    assert Pack(5, strategy="best_fit")(batch)["labels"].to_pylist() == rows("--c-e")


def test_a_list_that_is_not_per_token_is_refused_or_left_out():
    batch = tokens("ab cd", scores=[[1, 2], [3]])
    with pytest.raises(ArrowtokError, match="row 1: 'scores' has 1 values for 2 tokens"):
        Pack(4)(batch)
    assert Pack(4, token_columns=[])(batch).column_names == ["input_ids", "seq_lengths"]
    chain = Chain(Pack(4), batch.schema, remove_columns="scores")
    assert chain.columns == ["input_ids"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Pack(0), "at least 1"),
        (lambda: Pack(4, long_rows="drop"), "needs strategy='best_fit'"),
        (lambda: Pack(4, token_columns="x"), "list of names"),
        (lambda: Pack(4)(texts("a")), "tokenize first"),
        (lambda: Pack(4)({"input_ids": [[1], [2, None]]}), "row 1: 'input_ids' has a null"),
        (lambda: Pack(4)({"input_ids": [[2**31]]}), "lists of int32"),
        (lambda: Pack(4)({"input_ids": [1]}), "not a list"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ArrowtokError, match=message):
        make()


def test_sliced_and_empty_input():
    assert Pack(2)(tokens("a bc d")[2:])["input_ids"].to_pylist() == [ids("d")]
    step = Pack(2, remainder="pad", return_labels=True)
    assert step(tokens("")).schema == step(tokens("a")).schema


def naive_best_fit(lengths, capacity):
    filled = []
    for length in sorted(lengths, reverse=True):
        fitting = [at for at, fill in enumerate(filled) if fill + length <= capacity]
        if fitting:
            filled[max(fitting, key=filled.__getitem__)] += length
        else:
            filled.append(length)
    return sorted(filled)


@given(st.lists(st.integers(1, 33), max_size=40), st.integers(33, 70))
def test_best_fit_fills_rows_as_its_naive_twin_does(lengths, capacity):
    result = Pack(capacity, strategy="best_fit")(numbered(lengths))
    assert sorted(map(len, result["input_ids"])) == naive_best_fit(lengths, capacity)


@pytest.mark.slow
@settings(max_examples=120)
@given(
    st.lists(st.integers(0, 12), max_size=60),
    st.lists(st.integers(0, 60), max_size=5),
    st.integers(1, 8),
    st.sampled_from([None, "split", "truncate", "drop"]),
    st.sampled_from(["keep", "drop"]),
)
def test_no_token_is_lost_wherever_batches_end_and_passes_resume(
    lengths, cuts, length, long_rows, remainder
):
    strategy = {"strategy": "best_fit", "long_rows": long_rows} if long_rows else {}
    step, batch = Pack(length, remainder=remainder, **strategy), numbered(lengths)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packer, "_WINDOW_TOKENS", (1, 1))
        whole, counts = packed(step, batch)
        chain, states, resumed = Chain(step, batch.schema), [None], []
        for start, end in pairwise([0, *sorted(cuts), 60]):
            one = chain.start(states=states_from_bytes(states_to_bytes(states)))
            resumed += one.feed(batch[start:end])
            states = one.states()
        resumed += chain.start(states=states).flush()
    assert pa.Table.from_batches(resumed, chain.schema).to_pydict() == whole
    flat = [id for row in whole["input_ids"] for id in row]
    assert (
        len(set(flat)) == len(flat) == counts["tokens"] == sum(lengths) - counts["dropped_tokens"]
    )
    assert all(0 < len(row) <= length for row in whole["input_ids"])
    assert list(map(sum, whole["seq_lengths"])) == list(map(len, whole["input_ids"]))
    if not long_rows:
        assert flat == list(range(len(flat)))
    else:
        starts = {0, *np.cumsum(lengths).tolist()}
        for row, own in zip(whole["input_ids"], whole["seq_lengths"], strict=True):
            for start, end in pairwise(np.cumsum([0, *own])):
                assert row[start:end] == list(range(row[start], row[end - 1] + 1))
                assert end - start == length or row[end - 1] + 1 in starts


@pytest.mark.slow
def test_best_fit_fills_99_percent_on_real_text():
    tokenizer = arrowtok.Tokenizer.from_pretrained(hub_folder("openai-community/gpt2"))
    file = pq.ParquetFile(data_file("corpus/english.parquet"))
    batch = next(file.iter_batches(2000, columns=["text"]))
    steps = [Tokenize(tokenizer, append_eos=True), Pack(4096, strategy="best_fit")]
    one = Chain(steps, batch.schema).start()
    count = sum(map(len, one.feed(batch))) + sum(map(len, one.flush()))
    assert (
        one.counts[1].reported["tokens"] == one.counts[0].reported["tokens"] >= 0.99 * 4096 * count
    )


def test_padding_that_no_mask_shows_is_refused():
    padded = Tokenize(toy(), padding="longest", return_attention_mask=False)
    with pytest.raises(ArrowtokError, match="pads but writes no attention_mask"):
        Chain([padded, Pack(4)], texts("a").schema)


def test_documents_with_no_token_between_them_are_warned_of():
    bare, texts_in = Tokenize(toy()), texts("a b", "c")
    with pytest.warns(ArrowtokWarning, match="no token between them.*append_eos=True"):
        arrowtok.stream(texts_in, [bare, Pack(2)])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        arrowtok.stream(texts_in, [Tokenize(toy(), append_eos=True), Pack(2)])
        arrowtok.stream(texts_in, [Tokenize(toy_oracle(template="<s> $A")), Pack(2)])
        arrowtok.stream(texts_in, [bare, Pack(2, return_position_ids=True)])
        arrowtok.stream(texts_in, [bare, lambda batch: batch, Pack(2)])


def test_padding_with_0_for_lack_of_a_tokenizer_is_warned_of():
    with pytest.warns(ArrowtokWarning, match="pads with the id 0"):
        assert Pack(3, remainder="pad")({"input_ids": [[7]]})["input_ids"] == [[7, 0, 0]]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Pack(3, remainder="pad", pad_token_id=0)({"input_ids": [[7]]})
        list(
            arrowtok.stream(
                texts("a"), [Tokenize(toy(), append_eos=True), Pack(3, remainder="pad")]
            )
        )
