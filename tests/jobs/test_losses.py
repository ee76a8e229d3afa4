"""The warning for a job that loses more than a tenth of its tokens."""

import json
import warnings

import datasets
import pyarrow as pa
import pytest
import tokenizers

import arrowtok
from arrowtok import Pack, Tokenize, TokenizeCompletion
from tests.jobs.folders import oracle_ids, tokenizer
from tests.steps.support import toy
from tests.support import FIXTURES


def words(*lengths):
    return [" ".join("a" * length) for length in lengths]


def heard(function, *arguments, **options):
    """What a call returns, and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **options)
    return result, [each for each in caught if each.category is arrowtok.ArrowtokWarning]


@pytest.fixture
def warned(tmp_path):
    """The messages of a job over rows of so many tokens, or over the given columns."""

    def run(steps, *lengths, **columns):
        table = pa.table(columns or {"text": words(*lengths)})
        _, caught = heard(arrowtok.run, table, tmp_path / "out", steps, overwrite=True)
        messages = (str(each.message) for each in caught)
        return [each for each in messages if not each.startswith("Pack joins documents")]

    return run


def test_more_than_a_tenth_is_warned_of(warned):
    assert warned(Tokenize(toy(), max_length=9), 10, 10) == []
    assert warned(Tokenize(toy(), max_length=9), 10, 11) == [
        "The job lost about 14.3% of its 21 tokens. Step 1 (Tokenize) cut about 3 off rows over a "
        "max_length of 9: raise it, or keep the rest in further rows with "
        "return_overflowing_tokens=True."
    ]
    assert warned(Tokenize(toy(), max_length=9, return_overflowing_tokens=True), 10, 99) == []


@pytest.mark.parametrize(("long_rows", "lost"), [("drop", 12), ("truncate", 4)])
def test_each_setting_of_pack_has_its_share(warned, long_rows, lost):
    pack = Pack(8, strategy="best_fit", long_rows=long_rows, remainder="drop")
    assert warned([Tokenize(toy()), pack], 12, 8, 3) == [
        f"The job lost {(lost + 3) / 23:.1%} of its 23 tokens. Step 2 (Pack) dropped {lost} in "
        "rows too long to pack: set long_rows='split', or raise Pack(length=...). Step 2 (Pack) "
        "dropped 3 in the last, short row: set remainder='keep'."
    ]
    assert warned([Tokenize(toy()), Pack(8, strategy="best_fit")], 12, 8, 3) == []


def test_the_losses_of_steps_add_up(warned):
    cut, pack = Tokenize(toy(), max_length=93), Pack(86, remainder="drop")
    assert warned(cut, 100) == warned([Tokenize(toy()), pack], 93) == []
    [message] = warned([cut, pack], 100)
    assert message.startswith("The job lost about 14.0% of its 100 tokens.")


def test_pack_alone_is_measured_by_what_it_is_given(warned):
    assert warned(Pack(9, remainder="drop"), input_ids=[[5] * 10]) == []
    [message] = warned(Pack(8, remainder="drop"), input_ids=[[5] * 10])
    assert message.startswith("The job lost 20.0% of its 10 tokens.")


def test_targets_are_counted_and_named(warned):
    step = Tokenize(toy(), target_column="summary", max_target_length=18)
    assert warned(step, text=words(1), summary=words(20)) == []
    assert warned(step, text=words(10), summary=words(30)) == [
        "The job lost about 30.0% of its 40 tokens. Step 1 (Tokenize) cut about 12 off long "
        "targets: set a larger max_target_length."
    ]


def test_completions_are_counted(warned):
    step = TokenizeCompletion(toy(), max_length=6, append_eos=False)
    [message] = warned(step, prompt=["a b "], completion=words(8))
    assert "40.0% of its 10 tokens. Step 1 (TokenizeCompletion) cut about 4" in message
    assert "return_overflowing_tokens" not in message


def test_a_filter_of_the_users_is_no_loss(warned):
    def first(batch, context):
        context.report(dropped_tokens=180)
        return batch[:1]

    assert warned([Tokenize(toy(), max_length=20), first], 22, *[20] * 9) == []


def test_a_finished_job_warns_again_at_the_call_and_a_shard_does_not(data, tmp_path):
    job = (arrowtok.run, data, tmp_path / "out", Tokenize(tokenizer(), max_length=8))
    assert heard(*job, shard=(0, 2))[1] == []
    [first], [again] = heard(*job)[1], heard(*job)[1]
    assert str(first.message) == str(again.message)
    assert first.filename == __file__


def test_map_dataset_warns():
    dataset = datasets.Dataset.from_dict({"text": words(10)})
    assert heard(arrowtok.map_dataset, dataset, Tokenize(toy(), max_length=9))[1] == []
    [warning] = heard(arrowtok.map_dataset, dataset, Tokenize(toy(), max_length=5))[1]
    assert "50.0% of its 10 tokens" in str(warning.message)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
def test_the_estimate_is_near_the_truth(name, side, tmp_path):
    path = FIXTURES / "articles.jsonl"
    texts = [json.loads(line)["text"] for line in path.read_text("utf-8").splitlines()]
    oracle = tokenizers.Tokenizer.from_file(str(FIXTURES / name / "tokenizer.json"))
    lost = sum(max(len(each.ids) - 24, 0) for each in oracle.encode_batch(texts))
    step = Tokenize(tokenizer(name), max_length=24, truncation_side=side)
    report = arrowtok.run(path, tmp_path / "out", step)
    assert report.truncated_tokens != lost, "The rows should be too long to be read whole."
    assert report.truncated_tokens == pytest.approx(lost, rel=0.05)


def test_both_texts_of_a_pair_are_counted(tmp_path):
    table = pa.table({"text": words(400), "second": words(600)})
    for limit in (10, 11):  # An odd limit has both texts read whole.
        step = Tokenize(toy(), pair_column="second", max_length=limit)
        report = arrowtok.run(table, tmp_path / str(limit), step)
        assert report.truncated_tokens == pytest.approx(1000 - limit, rel=0.02)


@pytest.mark.slow
def test_the_estimate_does_not_depend_on_workers_or_batches(data, tmp_path):
    step = Tokenize(tokenizer(), max_length=4)
    alone = arrowtok.run(data, tmp_path / "one", step).truncated_tokens
    assert alone == pytest.approx(sum(max(len(ids) - 4, 0) for ids in oracle_ids()), rel=0.05)
    assert arrowtok.run(data, tmp_path / "two", step, num_proc=2).truncated_tokens == alone

    def row_by_row(batch):
        return pa.concat_batches([step(batch[row : row + 1]) for row in range(len(batch))])

    assert arrowtok.run(data, tmp_path / "rows", row_by_row).truncated_tokens == alone


def test_dropped_rows_name_only_the_settings_that_dropped_any(warned):
    step = TokenizeCompletion(
        toy(), max_length=8, append_eos=False, long_rows="drop", untrained_rows="drop"
    )
    assert warned(
        [step, Pack(8, strategy="best_fit")], prompt=["a "] * 2, completion=words(7, 11)
    ) == [
        "The job lost 60.0% of its 20 tokens. Step 1 (TokenizeCompletion) dropped 12 in rows over "
        "a max_length of 8: raise it."
    ]
    assert warned(step, prompt=["a "] * 2, completion=words(3, 0)) == [
        "The job lost 20.0% of its 5 tokens. Step 1 (TokenizeCompletion) dropped 1 in rows with "
        "nothing to train: raise max_length if it cut off their replies, or set "
        "untrained_rows='keep'."
    ]


def test_incomplete_rows_that_are_dropped_are_named(warned):
    template = "{% for m in messages if m.role != 'system' %}{{ m.content }} </s> {% endfor %}"
    step = arrowtok.TokenizeChat(toy(), chat_template=template, incomplete_rows="drop")
    chat = [{"role": role, "content": role[0]} for role in ("system", "user", "assistant")]
    assert warned(step, messages=[chat, chat[1:]])[-1] == (
        "The job lost 50.0% of its 8 tokens. Step 1 (TokenizeChat) dropped 4 in rows that are "
        "rendered in part: pass another chat_template, or set incomplete_rows='keep'."
    )


def test_long_preference_pairs_are_named(warned):
    pairs = {"prompt": ["a "] * 2, "chosen": words(1, 9), "rejected": words(2, 2)}
    assert warned(arrowtok.TokenizePreference(toy(), max_length=11), **pairs) == []
    [message] = warned(arrowtok.TokenizePreference(toy(), max_length=10), **pairs)
    assert "(TokenizePreference) dropped 14 in rows over a max_length of 10" in message
