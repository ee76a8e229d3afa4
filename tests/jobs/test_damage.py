"""Files of a half-done job that change without changing their size."""

import json

import pytest

from arrowtok import ArrowtokError, Pack, Tokenize, run
from arrowtok.jobs.inspection import Inspection
from tests.jobs.folders import contents, tokenizer


def job(name):
    packing = [Tokenize(tokenizer(), append_eos=True), Pack(128)]
    return {
        "flat": {"steps": packing, "format": "megatron"},
        "shuffled": {"steps": packing, "shuffle": True},
        "padded": {"steps": Tokenize(tokenizer(), padding="longest")},
    }[name]


def spoil(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        *(("flat", f"**/*.{suffix}") for suffix in ("ids", "lengths", "held")),
        ("shuffled", "**/*.dealt"),
        ("padded", "part-*.parquet"),
    ],
)
def test_a_damaged_file_is_made_again(data, tmp_path, name, pattern):
    run(data, tmp_path / "whole", **job(name))
    run(data, out := tmp_path / "out", shard=(0, 2), **job(name))
    spoil(sorted(out.glob(pattern))[1])
    run(data, out, **job(name))
    assert contents(out).items() >= contents(tmp_path / "whole").items()
    assert Inspection(out).problems() == []


def test_a_record_with_a_changed_number_is_not_believed(data, tmp_path):
    run(data, out := tmp_path / "out", shard=(0, 2), **job("flat"))
    path = out / ".arrowtok/tasks/write-00000.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"input_rows": 1}))
    assert run(data, out, **job("flat")).input_rows == 500


@pytest.mark.parametrize(
    ("name", "suffix"),
    [("flat", "ids"), ("flat", "lengths"), ("flat", "held"), ("shuffled", "dealt")],
)
def test_damage_while_the_job_runs_is_an_error_that_a_rerun_mends(data, tmp_path, name, suffix):
    out, spoiled = tmp_path / "out", []

    def spoil_once(progress):
        if progress.phase == "finalize" and not spoiled:
            spoiled.append(spoil(min(out.glob(f"**/*.{suffix}"))))

    with pytest.raises(ArrowtokError, match=f"{suffix} in .* has changed.*Run the job again"):
        run(data, out, progress=spoil_once, **job(name))
    run(data, out, **job(name))
    run(data, tmp_path / "whole", **job(name))
    assert contents(out) == contents(tmp_path / "whole")
