import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import Dataset

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, TokenizeCompletion
from tests.steps.conversations import calling, reply, result, user
from tests.steps.support import (
    fixture,
    fixture_oracle,
    ids,
    new_oracle,
    rows,
    tiny_model,
    toy,
    toy_oracle,
)
from tests.steps.templates import CHATML, MISTRAL, untagged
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


@pytest.mark.parametrize("ending", ["", "</s>", " </s>\n", "</s></s>"])
@pytest.mark.parametrize("options", [{}, {"append_eos": True}])
def test_never_a_second_eos(ending, options):
    result = TokenizeCompletion(toy(), **options)(pairs(("a ", "b" + ending)))
    assert (result["input_ids"], result["labels"]) == (rows("ab$"), rows("-b$"))


def test_an_eos_in_the_text_and_one_from_the_post_processor():
    step = TokenizeCompletion(toy_oracle(template="$A </s>"), append_eos=False)
    assert step(pairs(("a ", "b</s>")))["input_ids"] == rows("ab$")
    assert TokenizeCompletion(toy(), append_eos=False)(pairs(("a ", "b</s>")))["labels"] == rows(
        "-b$"
    )


MESSAGES = pairs(([user(1)], [reply(1)]), ([user(1), reply(1), user(2)], [reply(2), reply(3)]))


def trained(result):
    return [fixture("bpe").decode([id for id in row if id != -100]) for row in result["labels"]]


@pytest.mark.parametrize("as_batch", [dict, pa.table])
def test_lists_of_messages(as_batch):
    result = TokenizeCompletion(fixture("bpe"))(as_batch(MESSAGES))
    result = result if as_batch is dict else result.to_pydict()
    chats = [prompt + own for prompt, own in zip(*MESSAGES.values(), strict=True)]
    assert result["input_ids"] == fixture_oracle("bpe").apply_chat_template(
        chats, return_dict=False
    )
    assert trained(result) == ["Replied1<|im_end|>\n", "Replied2<|im_end|>Replied3<|im_end|>\n"]


def test_a_tool_result_in_a_completion_is_not_trained():
    step = TokenizeCompletion(fixture("bpe"), chat_template=untagged(CHATML), append_eos=True)
    [text] = trained(step(pairs(([user(1)], [calling(1), result(1), reply(1)]))))
    assert "Passed1" in text and "Returned1" not in text
    assert text.endswith("Replied1<|im_end|>\n<|endoftext|>")


def test_texts_among_messages_and_options_for_messages_are_refused():
    with pytest.raises(ArrowtokError, match="row 1: It holds texts, and other rows messages"):
        TokenizeCompletion(fixture("bpe"))(pairs(([user(1)], [reply(1)]), ("a", "b")))
    with pytest.raises(ArrowtokError, match=r"column 'completion', row 1: .*nulls="):
        TokenizeCompletion(fixture("bpe"))(pairs(([user(1)], [reply(1)]), ([user(1)], None)))
    with pytest.raises(ArrowtokError, match="roles is for lists of messages"):
        TokenizeCompletion(fixture("bpe"), roles={"a": "user"})(pairs(("a", "b")))


@pytest.mark.slow
@pytest.mark.heavy("trl")
def test_messages_give_what_sft_trainer_makes(tmp_path):
    from trl import SFTConfig, SFTTrainer

    given = pairs(([user(1)], [reply(1)]), ([user(1), reply(1), user(2)], [reply(2)]))
    oracle, config = new_oracle("bpe"), SFTConfig(tmp_path, use_cpu=True, bf16=False, report_to=[])
    trainer = SFTTrainer(
        tiny_model(oracle), config, train_dataset=Dataset.from_dict(given), processing_class=oracle
    )
    result = TokenizeCompletion(oracle)(given)
    for name in ("input_ids", "labels"):
        assert result[name] == trainer.train_dataset[:][name]


@pytest.mark.parametrize("padding", [False, "longest"])
@pytest.mark.parametrize(
    ("options", "kept", "counts"),
    [
        ({"long_rows": "drop"}, [0, 4], (2, 11, 0)),
        ({"untrained_rows": "drop"}, [0, 1, 4], (1, 6, 1)),
        ({"long_rows": "drop", "untrained_rows": "drop"}, [0, 4], (2, 11, 0)),
    ],
)
@pytest.mark.filterwarnings("ignore:The job lost")
def test_dropping_rows(options, kept, counts, padding, tmp_path):
    given = pairs(("a ", "b"), ("a ", "b c d"), ("a b c d ", "e"), (None, "a"), ("", "c"))
    step = TokenizeCompletion(toy(), max_length=4, nulls="drop", padding=padding, **options)
    report = arrowtok.run(pa.table({"id": range(5), **given}), tmp_path, step)
    written = pq.read_table(tmp_path).to_pydict()
    assert written["id"] == kept and report.null_rows == 1
    assert (report.dropped_rows, report.dropped_tokens, report.untrained_rows) == counts
    assert max(map(len, written["input_ids"])) == (4 if 1 in kept else 3)
    assert step(given)["labels"] == written["labels"]


def test_dropping_long_rows_needs_a_limit():
    with pytest.raises(ArrowtokError, match="long_rows='drop' needs a max_length"):
        TokenizeCompletion(toy(), long_rows="drop")


def test_messages_stored_as_json_text():
    step = TokenizeCompletion(fixture("bpe"), chat_template=untagged(CHATML))
    assert step({name: [*map(json.dumps, own)] for name, own in MESSAGES.items()}) == step(MESSAGES)
    asks_for_json = pairs(("As JSON:", json.dumps([reply(1)])))
    assert trained(TokenizeCompletion(fixture("bpe"))(asks_for_json))[0].startswith('[{"role"')


def test_a_reply_that_spells_the_eos_that_the_template_writes():
    step = TokenizeCompletion(fixture("bpe"), chat_template=untagged(MISTRAL))
    given = pairs(([user(1)], [{"role": "assistant", "content": "a<|endoftext|>"}]))
    assert trained(step(given)) == [" a<|endoftext|>"]
