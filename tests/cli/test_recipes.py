"""How recipes are read and checked."""

from pathlib import Path

import numpy as np
import pytest

from tests.cli.common import TEXTS, columns, facts, ids_of, write_jsonl

PLAIN = """\
inputs = "../fixtures/reviews.parquet"
tokenizer = "../fixtures/bpe"
steps = [{ type = "Tokenize" }]
output = { path = "plain", remove_columns = ["text"] }
"""
RUN = "run recipes/plain.toml"
IDS = ids_of("bpe", TEXTS)


@pytest.fixture(autouse=True)
def recipe(workplace):
    (path := Path("recipes/plain.toml")).write_text(PLAIN)
    return path


def test_paths_count_from_the_file_and_overrides_from_here(arrowtok):
    arrowtok(RUN)
    assert columns("recipes/plain")["input_ids"] == IDS
    sets = "--set output=here --set tokenizer=fixtures/wordpiece --set steps.0.text_prefix=so,"
    arrowtok(f"{RUN} {sets} --set steps.0.return_length=true --limit 3")
    written = columns("here")
    assert written["input_ids"] == ids_of("wordpiece", [f"so,{text}" for text in TEXTS[:3]])
    assert "length" in written and "text" not in written


def test_a_folder_whose_name_is_a_pattern(arrowtok, recipe):
    recipe.write_text(PLAIN.replace("reviews.parquet", "rev*.parquet"))
    Path("recipes").rename("[v1]")
    arrowtok("run [v1]/plain.toml")
    assert columns("[v1]/plain")["input_ids"] == IDS


def test_a_file_as_windows_saves_it(arrowtok, recipe):
    recipe.write_bytes(PLAIN.replace("\n", "\r\n").encode("utf-8-sig"))
    assert facts(arrowtok(RUN))["Rows out"] == "500"


def test_reading_options(arrowtok):
    Path("in.csv").write_text("n;text\n1;a,b\n")
    arrowtok(f"{RUN} --set inputs=in.csv --set read.delimiter=;")
    assert columns("recipes/plain")["input_ids"] == ids_of("bpe", ["a,b"])


@pytest.mark.parametrize("name", ["plain", "train-tokenizer"])
def test_a_dry_run_of_a_small_input_is_exact_and_writes_nothing(arrowtok, name):
    before = sorted(Path().rglob("*"))
    guess = facts(arrowtok(f"run recipes/{name}.toml --dry-run"))
    assert sorted(Path().rglob("*")) == before
    real = facts(arrowtok(f"run recipes/{name}.toml"))
    assert (guess["Tokens"], guess["Output"]) == (real["Tokens"], real["Output"])


@pytest.mark.parametrize("inputs", ["fixtures/reviews.parquet", "*.jsonl"])
def test_a_dry_run_scales_up_a_sample(arrowtok, monkeypatch, inputs):
    for part in range(10):
        write_jsonl(f"{part}.jsonl", [{"text": text} for text in TEXTS[part::10]])
    monkeypatch.setattr("arrowtok.jobs.dry_run._BYTES_EACH", 8000)
    monkeypatch.setattr("arrowtok.io.units.SMALLEST_UNIT_BYTES", 8000)
    printed = arrowtok(f"{RUN} --dry-run --set inputs={inputs}")
    assert "from 100.0%" not in printed
    tokens = int(facts(printed)["Tokens"].replace(",", ""))
    assert tokens == pytest.approx(sum(map(len, IDS)), rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("input=x", "Did you mean 'inputs'?"),
        ("inputs=3", "inputs must be a list of strings"),
        ("inputs=~nobody-at-all/x.txt", "no file or folder"),
        ("read.delimeter=;", "[read]: It has no option 'delimeter'. Did you mean 'delimiter'?"),
        ("read.header_line=-1", "[read]: header_line must be at least 0"),
        ("tokenizer.revison=main", "Did you mean 'revision'?"),
        ("tokenizer.max_tokenizer_bytes=9", "limit of 9 bytes"),
        ("tokenizer={}", "name, family and train"),
        ("tokenizer={family='speech5'}", "Did you mean 'speecht5'?"),
        ("tokenizer={family='speecht5'}", "speecht5 needs the key model_file"),
        ("tokenizer={train='bpe', vocab_size=300}", "needs the key save_to"),
        ("tokenizer={train='bpe', vocab_size=300, save_to='recipes/plain/t'}", "outside the"),
        ("steps=[]", "needs steps"),
        ("steps.1.length=3", "from 0 to 0"),
        ("steps.0.max_lenght=3", "steps.0: Tokenize has no option 'max_lenght'. Did you mean"),
        ("steps.0.max_length=many", "max_length must be int"),
        ("steps.0.column=txt", "no column 'txt'"),
        ("steps.0.type=Tokenise", "Did you mean 'Tokenize'?"),
        ("steps.0.type=Pack", "Pack needs the key length"),
        ("steps.0.type=nowhere:f", "No module named 'nowhere'"),
        ("steps.0.type=cleaning:drop_shrot", "Did you mean 'drop_short'?"),
        ("steps.0.type=cleaning:drop_short", "needs the key min_characters"),
        ("output.format=csv", "[output]: format must be"),
        ("output.remove_columns=txt", "'txt'"),
        ("output={}", "needs output"),
        ("nonsense", "key=value"),
    ],
)
def test_a_recipe_is_checked_before_any_work(refused, override, cause):
    assert cause in refused(f"{RUN} --set", override)
    assert not Path("recipes/plain").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"inputs = \n", "not valid TOML"), (PLAIN.encode("utf-16"), "not UTF-8"), (b"", "needs")],
)
def test_a_file_that_is_no_recipe(refused, recipe, content, cause):
    recipe.write_bytes(content)
    message = refused(RUN)
    assert "plain.toml" in message and cause in message


def test_a_missing_recipe(refused):
    assert "No such file" in refused("run nowhere.toml")


def test_a_changed_keyword_of_an_own_step_is_another_job(arrowtok, refused):
    arrowtok("run recipes/own-step.toml")
    assert "drop_short" in refused("run recipes/own-step.toml --set steps.0.min_characters=5")


def test_a_filter_on_numbers_in_csv(arrowtok, refused):
    Path("in.csv").write_text("score,text\n10,a\n2,b\n,c\n4,d\n")
    step = "steps=[{type='Filter', conditions=[{column='score', operator='>', value=3}]}]"
    line = f"{RUN} --set inputs=in.csv --set output.remove_columns=score --set"
    assert "Did you mean 'conditions'?" in refused(line, step.replace("conditions", "condition"))
    assert "conditions.0: operator must be" in refused(line, step.replace(">", "=>"))
    arrowtok(line, step)
    assert columns("recipes/plain") == {"text": ["a", "d"]}


def test_chunks_leave_room_for_the_eos_of_a_flat_format(arrowtok):
    steps = "steps=[{type='Chunk', max_length=8}, {type='Tokenize'}]"
    arrowtok(f"{RUN} --set output.format=nanogpt --set", steps)
    (path,) = Path("recipes/plain").rglob("*.bin")
    ends = np.flatnonzero(np.fromfile(path, "<u2") == 0)
    assert np.diff(ends).max() == 8
