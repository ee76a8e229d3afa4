import json
from pathlib import Path

import pytest

from tests.cli.common import REVIEWS, TEXTS, facts

JOB = f"tokenize {REVIEWS} --tokenizer fixtures/bpe --output out"
PART = Path("out/part-00000.parquet")


def test_settings_counts_and_rows(arrowtok):
    summary = facts(arrowtok(f"{JOB} --padding longest"))
    shown = facts(printed := arrowtok("inspect out --check"))
    assert shown["steps.0"] == "Tokenize(padding='longest')"
    assert (shown["inputs"], shown["tokenizer"]) == ("reviews.parquet", "BPE, 600 tokens")
    assert summary.items() <= shown.items()
    assert shown["1"] == TEXTS[1].replace("\n", r"\n")
    assert "up to 64" in shown
    assert printed.endswith("No problem found in 1 file.\n")


@pytest.mark.parametrize("format", ["parquet", "arrow", "megatron", "datatrove"])
def test_json(arrowtok, format):
    arrowtok(f"{JOB} --format {format} --no-append-eos")
    found = json.loads(arrowtok("inspect out --json --check --rows 2"))
    assert (found["finished"], found["rows"], found["problems"]) == (True, 500, [])
    assert found["first_rows"] == TEXTS[:2]


def test_padding_of_packed_rows_is_left_out(arrowtok):
    arrowtok(f"{JOB} --limit 1 --pack 200 --remainder pad --return-position-ids")
    found = json.loads(arrowtok("inspect out --json"))
    assert found["first_rows"] == TEXTS[:1]
    assert found["lengths"]["longest"] == found["tokens"]


def test_no_rows(arrowtok):
    arrowtok(f"{JOB} --limit 0")
    assert facts(arrowtok("inspect out --check"))["Rows out"] == "0"


def test_check_finds_a_changed_byte(arrowtok, attempt):
    arrowtok(JOB)
    data = bytearray(PART.read_bytes())
    data[100] ^= 1
    PART.write_bytes(data)
    status, out, _ = attempt("inspect out --check")
    assert status == 1
    assert "part-00000.parquet has changed" in out


@pytest.mark.parametrize("damage", [Path.unlink, lambda part: part.write_bytes(b"no")])
def test_an_unreadable_part_is_one_message(arrowtok, refused, damage):
    arrowtok(JOB)
    damage(PART)
    assert "out" in refused("inspect out")


def test_another_folder_is_refused(refused):
    assert "not the output of an arrowtok job" in refused("inspect fixtures")
