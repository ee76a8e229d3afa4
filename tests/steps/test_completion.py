import pyarrow as pa
import pytest

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, TokenizeCompletion
from tests.steps.support import fixture, fixture_oracle, ids, rows, toy, toy_oracle
from tests.support import hub_folder


def pairs(*given):
    return {"prompt": [each[0] for each in given], "completion": [each[1] for each in given]}


@pytest.mark.slow
def test_a_token_across_the_border_is_trained():
    tokenizer = arrowtok.Tokenizer.from_pretrained(hub_folder("openai-community/gpt2"))
    batch, whole = pairs(("Colour: ", "green")), tokenizer.encode("Colour: green")
    assert len(whole) == len(tokenizer.encode("Colour: ")) == 4
    result = TokenizeCompletion(tokenizer, append_eos=False)(batch)
    assert (result["input_ids"], result["labels"]) == ([whole], [[-100, -100, -100, whole[3]]])
    assert TokenizeCompletion(tokenizer)(batch)["labels"] == [[-100, -100, -100, whole[3], 50256]]


def test_borders_count_characters():
    result = TokenizeCompletion(fixture("bpe"))(pairs(("é🙂 你好:", "é good")))
    trained = [id for id in result["labels"][0] if id != -100]
    assert fixture_oracle("bpe").decode(trained) == "é good<|endoftext|>"


@pytest.mark.parametrize(
    ("side", "inputs", "labels"),
    [
        ("right", "^ab$$ ^c$$$ ^de$$", "--b$- --$-- -de$-"),
        ("left", "$^ab$ $$^c$ $^de$", "---b$ ----$ --de$"),
    ],
)
def test_eos_is_trained_and_padding_with_eos_is_not(side, inputs, labels):
    tokenizer = toy_oracle(template="<s> $A", pad_token="</s>")
    step = TokenizeCompletion(tokenizer, padding="max_length", max_length=5, padding_side=side)
    result = step(pairs(("a ", "b"), ("c", ""), ("", "d e")))
    assert (result["input_ids"], result["labels"]) == (rows(inputs), rows(labels))


def test_no_eos_is_trained_after_a_cut():
    batch = pairs(("a ", "b c d"), ("a ", "b c "), ("a b c d ", "e"))
    with pytest.warns(ArrowtokWarning, match="no token to train on"):
        assert TokenizeCompletion(toy(), max_length=4)(batch)["labels"] == rows("-bc- -bc$ ----")
    from_left = TokenizeCompletion(toy(), max_length=4, truncation_side="left")
    assert from_left(batch)["labels"] == rows("bcd$ -bc$ --e$")


@pytest.mark.parametrize(
    ("nulls", "labels"),
    [
        ("drop", rows("-d$")),
        ("keep", [None, None, ids("-d$")]),
        ("empty", rows("a$ -$ -d$")),
    ],
)
def test_nulls(nulls, labels):
    batch = pa.record_batch(pairs((None, "a"), ("b", None), ("c ", "d")))
    assert TokenizeCompletion(toy(), nulls=nulls)(batch)["labels"].to_pylist() == labels


def test_a_null_is_an_error_that_names_its_column():
    with pytest.raises(ArrowtokError, match="column 'completion', row 1"):
        TokenizeCompletion(toy())(pairs(("a", "b"), ("c", None)))
