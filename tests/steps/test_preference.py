import json
import random

import pyarrow as pa
import pytest
from datasets import Dataset

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, TokenizePreference
from tests.steps.conversations import TOOLS, calling, reply, result, said, user
from tests.steps.support import fixture, new_oracle, tiny_model
from tests.steps.templates import CHATML, THINKING, untagged

COLUMNS = ["prompt_ids", "chosen_ids", "rejected_ids"]
TEXTS = {
    "prompt": ["The sky is", "Colour: ", "日本", "Say"],
    "chosen": [" blue.", "green", "語です", " it<|endoftext|>"],
    "rejected": [" green.", "grey", "誌です", " nothing"],
}
MESSAGES = {
    "prompt": [[user(1)], [said("system", "Told1"), user(1), reply(1), user(2)]],
    "chosen": [[reply(2)], [reply(3)]],
    "rejected": [[reply(4)], [said("assistant", "\nNo.")]],
}


def implicit(rows):
    return {
        name: [prompt + own for prompt, own in zip(rows["prompt"], rows[name], strict=True)]
        for name in ("chosen", "rejected")
    }


def made(rows, **options):
    result = TokenizePreference(fixture("bpe"), **options)(rows)
    return {name: result[name] for name in COLUMNS}


def random_pairs():
    rng = random.Random(0)
    texts = ["Q" + "".join(rng.choices("ab é€", k=rng.randint(1, 5))) + "." for _ in range(400)]
    return {"chosen": texts[:200], "rejected": texts[200:]}


@pytest.mark.slow
@pytest.mark.heavy("trl")
@pytest.mark.parametrize(
    ("rows", "template"),
    [
        *((rows, None) for rows in (TEXTS, implicit(TEXTS), random_pairs(), MESSAGES)),
        (implicit(MESSAGES), None),
        (MESSAGES, "{% set cued = true %}" + untagged(THINKING)),
        (
            {
                "prompt": [[user(1)]],
                "chosen": [[calling(1), result(1), reply(1)]],
                "rejected": [[reply(2)]],
            }
            | {"tools": [TOOLS]},
            untagged(CHATML),
        ),
    ],
    ids=range(7),
)
def test_columns_equal_those_of_dpo_trainer(rows, template, tmp_path):
    from trl import DPOConfig, DPOTrainer

    oracle = new_oracle("bpe")
    oracle.chat_template = template or oracle.chat_template
    stored = Dataset.from_dict(rows, on_mixed_types="use_json")
    config = DPOConfig(tmp_path, use_cpu=True, bf16=False, report_to=[], max_length=None)
    model, reference = tiny_model(oracle), tiny_model(oracle)
    trainer = DPOTrainer(model, reference, config, train_dataset=stored, processing_class=oracle)
    step = TokenizePreference(oracle, tools_column="tools" if "tools" in rows else None)
    ours = stored.map(step, batched=True).select_columns(COLUMNS)
    theirs = trainer.train_dataset.select_columns(COLUMNS)
    assert ours[:] == theirs[:]
    batches = [trainer.data_collator(list(each)) for each in (ours, theirs)]
    assert batches[0]["input_ids"].equal(batches[1]["input_ids"])


def test_texts_end_in_one_eos_and_start_where_the_ids_depart():
    tok, result = fixture("bpe"), made(TEXTS)
    assert [tok.decode(ids) for ids in result["prompt_ids"]][:2] == ["The sky is", "Colour:"]
    chosen = [tok.decode(ids) for ids in result["chosen_ids"]]
    assert [chosen[1], chosen[3]] == [" green<|endoftext|>", " it<|endoftext|>"]


def test_shapes_of_one_pair():
    wanted = made({name: rows[:1] for name, rows in MESSAGES.items()})
    asked = [{"from": "human", "value": "Asked1"}]
    single = {
        "chosen": [{"from": "gpt", "value": "Replied2"}],
        "rejected": [{"from": "gpt", "value": "Replied4"}],
    }
    whole = {name: rows[:1] for name, rows in implicit(MESSAGES).items()}
    for rows in (
        {"prompt": [asked], **single},
        {"prompt": [asked], "chosen": ["Replied2"], "rejected": ["Replied4"]},
        {"prompt": ["Asked1"], **single},
        {"prompt": ["Asked1"], **whole},
        {"prompt": [[user(1)]], **whole},
        whole,
    ):
        assert made(rows) == wanted
        assert (
            TokenizePreference(fixture("bpe"))(pa.table(rows)).select(COLUMNS).to_pydict() == wanted
        )


def test_a_missing_prompt():
    with pytest.raises(ArrowtokError, match=r"row 0: .*no prompt.*prompt_column="):
        made({"question": ["a"], "chosen": [[reply(1)]], "rejected": [[reply(2)]]})
    texts = {"question": ["a"], "chosen": ["yes"], "rejected": ["no"]}
    with pytest.warns(ArrowtokWarning, match="no column 'prompt'"):
        assert made(texts) == made(texts, prompt_column=None)
    with pytest.raises(ArrowtokError, match="no column 'asked'"):
        made(texts, prompt_column="asked")


def test_long_and_null_rows_in_a_job(tmp_path):
    rows = {
        "id": [0, 1, 2],
        "prompt": ["a", None, "a " * 9],
        "chosen": ["b"] * 3,
        "rejected": ["c"] * 3,
    }
    with pytest.raises(ArrowtokError, match=r"column 'prompt', row 1: it is null"):
        made(rows)
    step = TokenizePreference(fixture("bpe"), max_length=8, nulls="drop")
    with pytest.warns(ArrowtokWarning, match="over a max_length of 8"):
        report = arrowtok.run(pa.table(rows), tmp_path, step)
    assert (report.rows, report.null_rows, report.dropped_rows) == (1, 1, 1)
    assert step(rows)["id"] == [0]


def test_options_for_messages_are_refused_for_texts():
    with pytest.raises(ArrowtokError, match="chat_template is for lists of messages"):
        made(TEXTS, chat_template=untagged(CHATML))


def test_a_prompt_beside_replies_that_share_their_start():
    told, pair = said("system", "Told1"), {"chosen": reply(1), "rejected": reply(2)}
    wanted = made({"prompt": [[told, user(1)]], **{name: [[own]] for name, own in pair.items()}})
    for prompt, start in [
        ("Asked1", [told]),
        ([told, user(1)], [user(1)]),
        ([user(1)], [told, user(1)]),
    ]:
        assert (
            made({"prompt": [prompt], **{n: [[*start, own]] for n, own in pair.items()}}) == wanted
        )
    with pytest.raises(ArrowtokError, match="a question that is not the prompt"):
        made({"prompt": ["Asked2"], **{name: [[user(1), own]] for name, own in pair.items()}})
    with pytest.raises(ArrowtokError, match="A reply has no messages"):
        made({"prompt": [[user(1)]], "chosen": [[]], "rejected": [[reply(1)]]})


def test_messages_stored_as_json_text():
    assert made({name: [*map(json.dumps, rows)] for name, rows in MESSAGES.items()}) == made(
        MESSAGES
    )
