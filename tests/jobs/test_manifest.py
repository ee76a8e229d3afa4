import json
import shutil

import numpy as np
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from arrowtok import ArrowtokError, Tokenize, run
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.histogram import Histogram, histogram_from_json, histogram_to_json
from arrowtok.jobs.inspection import Inspection
from scripts.make_job_example import EXAMPLE, TEXTS, make
from tests.jobs.folders import oracle_ids, reviews, tokenizer

FORMATS = ["parquet", "arrow", "megatron", "nanogpt", "datatrove"]


def test_the_stored_example_of_format_1_is_read():
    found = Inspection(EXAMPLE)
    assert found.problems() == []
    assert (found.report.rows, found.report.tokens, found.report.truncated_rows) == (3, 7, 1)
    assert found.report.lengths.rows == {1: 1, 2: 1, 4: 1}
    assert found.manifest.settings["format"] == "parquet"
    assert found.head(5)["input_ids"].to_pylist() == [[1], [1, 2], [1, 2, 3, 1]]
    assert found.tokenizer().decode([1, 2]) == TEXTS[1]


def leaves(folder):
    """Each value in a folder's manifest, by its path."""

    def below(value, path):
        if not isinstance(value, dict | list):
            return {path: value}
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {at: leaf for key, each in items for at, leaf in below(each, (*path, key)).items()}

    return below(json.loads((folder / ".arrowtok/manifest.json").read_text()), ())


def test_what_is_written_today_has_all_the_stored_examples_keys(tmp_path):
    make(tmp_path)
    today = leaves(tmp_path)
    assert today["format_version",] == 1
    for path, value in leaves(EXAMPLE).items():
        if "steps" not in path:  # A step's settings are the step's own affair.
            assert type(today[path]) is type(value), path


def test_the_stored_example_is_written_back_with_nothing_lost(tmp_path):
    Inspection(EXAMPLE).manifest.write(OutputFolder(tmp_path))
    assert leaves(tmp_path).items() >= leaves(EXAMPLE).items()


@pytest.mark.parametrize("format", FORMATS)
def test_a_folder_describes_and_verifies_itself(data, tmp_path, format):
    report = run(data, out := tmp_path / "out", Tokenize(tokenizer()), format=format)
    found, read = Inspection(out), []
    assert (found.report, found.units_done) == (report, 5)
    assert found.problems(read.append) == [] and sum(read) == report.output_bytes
    for file in found.manifest.files:
        assert file.checksum == xxhash.xxh3_64_hexdigest((out / file.name).read_bytes())
    head = found.head(2)["input_ids"].to_pylist()
    if format == "nanogpt":
        assert head[0][: len(oracle_ids()[0])] == oracle_ids()[0]
    else:
        assert head == oracle_ids()[:2]
    assert found.tokenizer().decode(oracle_ids()[0]) == reviews()["text"][0].as_py()


def test_every_kind_of_damage_is_named(data, tmp_path):
    run(data, out := tmp_path / "out", Tokenize(tokenizer()))
    (out / "part-00000.parquet").rename(out / "copy.parquet")
    flipped = bytearray((out / "part-00001.parquet").read_bytes())
    flipped[100] ^= 1
    (out / "part-00001.parquet").write_bytes(flipped)
    size = (out / "part-00002.parquet").stat().st_size
    (out / "part-00002.parquet").write_bytes(b"")
    manifest = json.loads((out / ".arrowtok/manifest.json").read_text())
    manifest["result"]["files"][3]["rows"] += 1
    (out / ".arrowtok/manifest.json").write_text(json.dumps(manifest))
    assert Inspection(out).problems() == [
        "part-00000.parquet is missing.",
        "part-00001.parquet has changed: its checksum differs.",
        f"part-00002.parquet has 0 bytes, not {size:,}.",
        "part-00003.parquet has 100 rows, not 101.",
        "The files have 501 rows, but the job counted 500.",
        "copy.parquet is not part of the job's output.",
    ]


def test_an_unfinished_folder_says_how_far_it_is(data, tmp_path):
    run(data, out := tmp_path / "out", Tokenize(tokenizer()), shard=(1, 2))
    found = Inspection(out)
    assert (found.units_done, found.manifest.units, found.report.rows) == (2, 5, 200)
    assert found.problems() == ["The job has not finished. Run it again."]


def test_a_manifest_that_cannot_be_read(data, tmp_path):
    with pytest.raises(ArrowtokError, match="not the output of an arrowtok job"):
        Inspection(tmp_path)
    manifest = shutil.copytree(EXAMPLE, out := tmp_path / "out") / ".arrowtok/manifest.json"
    manifest.write_text('{"format_version": 2}')
    with pytest.raises(ArrowtokError, match=r"format 2.*Upgrade"):
        run(data, out, [], overwrite=True)
    for damaged in ("", "[]", '{"format_version": 1}'):
        manifest.write_text(damaged)
        with pytest.raises(ArrowtokError, match=r"is damaged.*overwrite"):
            run(data, out, [])
    assert run(data, out, [], overwrite=True).rows == 500
    assert Inspection(out).problems() == []


@given(st.lists(st.integers(0, 2**31 - 1) | st.integers(0, 600), min_size=1), st.data())
def test_histograms_merge_and_bound_their_percentiles(lengths, drawn):
    cut, percent = drawn.draw(st.integers(0, len(lengths))), drawn.draw(st.integers(0, 100))
    whole, first, second = Histogram(), Histogram(), Histogram()
    for histogram, some in ((whole, lengths), (first, lengths[:cut]), (second, lengths[cut:])):
        histogram._add(np.array(some, np.int64))
    first._merge(histogram_from_json(json.loads(json.dumps(histogram_to_json(second)))))
    assert first == whole
    exact = sorted(lengths)[max(-(-percent * len(lengths) // 100) - 1, 0)]
    assert exact <= whole.percentile(percent) <= (exact if exact <= 256 else exact * 1.01)
