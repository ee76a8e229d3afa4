import json
import shutil
from functools import partial
from itertools import chain
from pathlib import Path

import click
import numpy as np
import pytest

from tests.cli.common import (
    ESCAPES,
    REVIEWS,
    TEXTS,
    columns,
    facts,
    ids_of,
    is_inert,
    oracle,
    write_jsonl,
)

JOB = f"tokenize {REVIEWS} --tokenizer fixtures/bpe --output out"
IDS = ids_of("bpe", TEXTS)
EOS = 0


def test_the_text_gives_way_to_the_oracles_ids(arrowtok):
    summary = facts(arrowtok(JOB))
    written = columns("out")
    assert list(written) == ["id", "label", "input_ids", "attention_mask"]
    assert written["input_ids"] == IDS
    assert (summary["Rows out"], summary["Tokens"]) == ("500", f"{sum(map(len, IDS)):,}")


def test_keep_text_and_limit(arrowtok):
    arrowtok(f"{JOB} --keep-text --limit 7")
    assert columns("out")["text"] == TEXTS[:7]


def test_the_summary_counts_truncation_padding_and_nulls(arrowtok):
    write_jsonl("in.jsonl", [{"text": text} for text in ("a", None, "a b c d e f")])
    flags = "--padding max_length --max-length 4 --nulls drop"
    summary = facts(arrowtok(f"tokenize in.jsonl --tokenizer fixtures/bpe --output out {flags}"))
    assert summary["Rows truncated"] == "1 (33.33%)"
    assert summary["Padding"] == "3 (37.50%)"
    assert summary["Null rows"] == "1"


@pytest.mark.slow
@pytest.mark.parametrize(("flag", "end"), [("", [EOS]), ("--no-append-eos", [])])
@pytest.mark.parametrize("format", ["megatron", "nanogpt", "datatrove"])
def test_flat_formats_end_rows_with_eos(arrowtok, format, flag, end):
    arrowtok(f"{JOB} --format {format} {flag}")
    [file] = [each for each in Path("out").iterdir() if each.suffix in (".bin", ".ds")]
    assert np.fromfile(file, "<u2").tolist() == [id for row in IDS for id in row + end]


def test_labels_that_a_flat_format_cannot_hold_are_warned_of(attempt):
    flags = "--tokenizer fixtures/bpe --format megatron --output"
    assert "leaves out labels" in attempt(f"tokenize fixtures/chats.jsonl --chat {flags} a").err
    assert "leaves out" not in attempt(f"tokenize {REVIEWS} --pack 8 {flags} b").err


def test_packing(arrowtok):
    summary = facts(arrowtok(f"{JOB} --append-eos --pack 64 --return-position-ids"))
    written = columns("out")
    assert [*chain(*written["input_ids"])] == [id for row in IDS for id in [*row, EOS]]
    assert {row[0] for row in written["position_ids"]} == {0}
    assert summary["Fill rate"] == "100.00%"


def test_chat_with_a_template_file(arrowtok):
    Path("t.jinja").write_text("{% for m in messages %}<{{ m.content }}>{% endfor %}")
    flags = "--chat --chat-template t.jinja --train-on all"
    arrowtok(f"tokenize fixtures/chats.jsonl --tokenizer fixtures/bpe --output out {flags}")
    assert oracle("bpe").decode(columns("out")["labels"][3]).startswith("<Say good morning in")


def test_prompts_and_completions(arrowtok):
    flags = "--prompt-column premise --completion-column hypothesis"
    arrowtok(f"tokenize fixtures/pairs.csv --tokenizer fixtures/bpe --output out {flags}")
    trained = [id for id in columns("out")["labels"][0] if id != -100]
    assert oracle("bpe").decode(trained) == "The kettle heats water."


def test_shards_and_a_last_run(arrowtok, attempt):
    assert "without --shard" in arrowtok(f"{JOB} --shard 0/2")
    assert "unfinished:" in attempt("inspect out").err
    assert attempt("inspect out --check").status == 1
    arrowtok(JOB)
    assert columns("out")["input_ids"] == IDS


def test_other_settings_need_overwrite(arrowtok, refused):
    arrowtok(JOB)
    assert "max_length" in refused(f"{JOB} --max-length 3")
    arrowtok(f"{JOB} --max-length 3 --overwrite")
    assert columns("out")["input_ids"] == [row[:3] for row in IDS]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("nowhere.parquet", "no file or folder nowhere.parquet"),
        ("--column txt", "no column 'txt'"),
        ("--column label", "holds int64, not text"),
        ("--tokenizer ./nowhere", "No such file"),
        ("--max-tokenizer-bytes 100", "--max-tokenizer-bytes"),
        ("--max-row-bytes 10", "--max-row-bytes"),
        ("--tokenizer fixtures/bpe/tokenizer.json --padding longest", "--pad-token"),
        ("--pad-token nothing-like-it", "not in the vocabulary"),
        ("--tokenizer fixtures/wordpiece --format megatron", "--no-append-eos"),
        ("--max-length 0", "at least 1"),
        ("--num-proc 0", "at least 1"),
        ("--shard 2", "I/N"),
        ("--max-lenght 3", "--max-length"),
        ("--train-on last", "--train-on needs --chat"),
        ("--chat --stride 2", "--stride does not go with --chat"),
        ("--chat --chat-template fixtures/reviews.parquet", "not UTF-8"),
        ("--pack-strategy concat", "--pack-strategy needs --pack"),
        ("--pack 8 --return-length", "does not go with --pack"),
        ("--pack 8 --keep-text", "does not go with --pack"),
        ("--format nanogpt --keep-text", "only ids"),
    ],
)
def test_bad_input_gets_one_message_and_no_part(refused, flags, cause):
    assert cause in refused(f"{JOB} {flags}")
    assert not [*Path().glob("out/part*")]


@pytest.mark.parametrize("name", [REVIEWS, "fixtures/bpe/tokenizer.json"])
def test_a_damaged_file_is_named(refused, name):
    Path(name).write_bytes(Path(name).read_bytes()[:2000])
    assert Path(name).name in refused(JOB)
    assert not Path("out").exists()


def test_a_late_fault_leaves_a_folder_that_does_not_open(refused):
    write_jsonl("in.jsonl", [{"text": "fine"}] * 50 + [{"text": None}])
    assert "nulls" in refused("tokenize in.jsonl --tokenizer fixtures/bpe --output out")
    assert [each.name for each in Path("out").glob("*.parquet")] == ["UNFINISHED.parquet"]


def test_a_folder_with_other_files_is_left_alone(refused):
    shutil.copytree("recipes", "out")
    before = sorted(Path("out").rglob("*"))
    assert "out" in refused(f"{JOB} --overwrite")
    assert sorted(Path("out").rglob("*")) == before


def test_data_is_never_markup_or_escape_codes(arrowtok, refused, monkeypatch):
    # As on a terminal, where click lets escape codes through, but without our own colours.
    monkeypatch.setattr("click.echo", partial(click.echo, color=True))
    monkeypatch.setattr("click.style", lambda text, **_: text)
    write_jsonl("in.jsonl", [{"text": ESCAPES, ESCAPES: 1}])
    job = "tokenize in.jsonl --tokenizer fixtures/bpe --output"
    printed = [
        arrowtok(job, "out\x1b[2J"),
        arrowtok("inspect", "out\x1b[2J"),
        arrowtok("show --tokenizer fixtures/bpe", ESCAPES),
        refused(f"{job} other --column missing"),
        refused("inspect out", ESCAPES),
    ]
    assert all(is_inert(each) and r"\x1b" in each for each in printed)
    assert r"[bold red]x[/] \x1b[2J" in printed[1]


def test_stats_writes_nothing(arrowtok):
    before = sorted(Path().iterdir())
    command, lengths = f"stats {REVIEWS} --tokenizer fixtures/bpe", sorted(map(len, IDS))
    found = json.loads(arrowtok(f"{command} --json"))
    assert (found["rows"], found["tokens"]) == (500, sum(lengths))
    assert found["lengths"]["percentiles"]["90"] == lengths[449]
    assert facts(arrowtok(command))["Longest"] == str(lengths[-1])
    assert sorted(Path().iterdir()) == before
