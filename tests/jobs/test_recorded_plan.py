"""A folder's recorded plan goes on, whatever a later release would have planned."""

from dataclasses import KW_ONLY

import pytest

from arrowtok import ArrowtokError, Pack, Tokenize, run
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.writers.parquet import ParquetWriter
from arrowtok.jobs.options import OutputOptions
from arrowtok.jobs.output import manifest_for
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.running import Execution, write
from arrowtok.settings import settings
from tests.jobs.folders import contents, tokenizer, use_small_units


@settings
class LaterOptions(OutputOptions):
    _: KW_ONLY
    sort: bool = False


def steps():
    return [Tokenize(tokenizer()), Pack(64)]


def test_a_new_option_makes_another_job_only_where_it_is_used(data, tmp_path):
    report = run(data, tmp_path / "out", steps())
    folder, later = OutputFolder(tmp_path / "out"), Plan.of(data, steps(), LaterOptions())
    assert write(later, folder, Execution()) == report
    assert manifest_for(later) == manifest_for(Plan.of(data, steps(), OutputOptions()))
    with pytest.raises(ArrowtokError, match="sort was None and is now True"):
        write(Plan.of(data, steps(), LaterOptions(sort=True)), folder, Execution())


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"shuffle": True, "validation_share": 0.2, "limit": 333}])
def test_new_defaults_and_new_units_leave_a_begun_job_as_it_was(
    data, tmp_path, monkeypatch, options
):
    run(data, tmp_path / "unbroken", steps(), **options)
    run(data, tmp_path / "out", steps(), **options, shard=(0, 2))
    use_small_units(monkeypatch, unit_bytes=40_000)
    later = classmethod(lambda cls, _, parquet_encoding="byte_stream_split": cls(parquet_encoding))
    monkeypatch.setattr(ParquetWriter, "for_job", later)
    for name in ("out", "new"):
        run(data, tmp_path / name, steps(), **options)
    assert (
        contents(tmp_path / "out") == contents(tmp_path / "unbroken") != contents(tmp_path / "new")
    )
    with pytest.raises(ArrowtokError, match="was 'plain' and is now 'byte_stream_split'"):
        run(data, tmp_path / "out", steps(), **options, parquet_encoding="byte_stream_split")
