"""Running a recipe of several sources again, after something has changed."""

from pathlib import Path

import pytest

from arrowtok import load
from tests.cli.common import REVIEWS, TEXTS, write_jsonl

RECIPE = """\
tokenizer = "fixtures/bpe"
sources = { web = { inputs = "web/" }, lines = { inputs = "fixtures/multilingual.txt" } }
mix = { tokens = 100_000 }
output = "blend"
"""
RUN = "run mix.toml --num-proc 1"


def write_web(name, start, stop):
    write_jsonl(f"web/{name}.jsonl", [{"text": text} for text in TEXTS[start:stop]])


@pytest.fixture(autouse=True)
def recipe(workplace):
    Path("mix.toml").write_text(RECIPE)
    Path("web").mkdir()
    write_web("a", 0, 10)


@pytest.mark.parametrize(
    ("change", "message", "rows"),
    [
        (lambda: Path("web/a.jsonl").unlink(), "a.jsonl is gone", 20),
        (lambda: write_web("a", 0, 5), "a.jsonl has changed", 25),
        (lambda: Path("blend-sources/web/part-00000.arrow").unlink(), "is missing", 30),
    ],
)
def test_overwrite_renews_a_source_that_was_appended_to(arrowtok, attempt, change, message, rows):
    arrowtok(RUN)
    write_web("b", 10, 30)
    arrowtok(RUN, "--append")
    change()
    status, _, err = attempt(RUN)
    assert status == 1
    assert message in err
    arrowtok(RUN, "--overwrite")
    assert len(load("blend-sources/web")) == rows


@pytest.mark.parametrize(
    "other",
    [f"tokenize {REVIEWS} --tokenizer fixtures/bpe --output blend", f"{RUN} --set output.seed=1"],
)
def test_append_does_not_delete_another_jobs_output(arrowtok, attempt, other):
    arrowtok(other)
    before = Path("blend/part-00000.parquet").read_bytes()
    status, _, err = attempt(RUN, "--append")
    assert status == 1
    assert "another job" in err
    assert Path("blend/part-00000.parquet").read_bytes() == before


def test_a_limit_holds_for_the_mix_too(arrowtok):
    arrowtok(RUN, "--limit", 5)
    assert len(load("blend-sources/web")) == len(load("blend")) == 5
