"""`deduplicate` and `validation_key`."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowtok import ArrowtokError, Pack, Tokenize, run
from arrowtok.jobs.tasks import duplicates
from tests.jobs.folders import column, contents, reviews, save, tokenizer, use_small_units


@pytest.fixture
def rows(monkeypatch):
    use_small_units(monkeypatch, unit_bytes=40_000)
    texts, draw = reviews()["text"].to_pylist(), random.Random(0)
    return {"id": list(range(1500)), "text": [draw.choice(texts) for _ in range(1500)]}


@pytest.fixture
def path(rows, tmp_path):
    return save(rows, tmp_path / "in.parquet", 100)


def firsts(values):
    return sorted({value: row for row, value in reversed([*enumerate(values)])}.values())


@pytest.mark.parametrize("sorted_bytes", [duplicates.SORTED_BYTES, 2000, 40])
def test_the_first_of_equal_rows_is_kept(rows, path, tmp_path, monkeypatch, sorted_bytes):
    monkeypatch.setattr(duplicates, "SORTED_BYTES", sorted_bytes)
    monkeypatch.setattr(duplicates, "finder_count", lambda _: 3)
    limit = 120 if sorted_bytes == 40 else None
    options = {"deduplicate": "text", "remove_columns": "text", "limit": limit}
    report = run(path, tmp_path / "out", [], **options)
    kept = firsts(rows["text"][:limit])
    assert column(tmp_path / "out", "id") == kept
    assert (report.input_rows, report.duplicate_rows) == (
        limit or 1500,
        report.input_rows - len(kept),
    )


@pytest.mark.parametrize(
    ("values", "kept"),
    [
        (["a", None, "", None, "A", "a ", "", "a"], [0, 1, 2, 3, 4, 5]),
        ([3, 4, 3], [0, 1]),
        ([[1, 2], [1], [1, 2], []], [0, 1, 3]),
        ([[{"content": each}] for each in "aba"], [0, 1]),
    ],
)
def test_any_column_will_do_and_nulls_are_all_kept(tmp_path, values, kept):
    table = pa.table({"id": range(len(values)), "meta": [{"key": each} for each in values]})
    run(table, tmp_path / "out", [], deduplicate="meta.key")
    assert column(tmp_path / "out", "id") == kept


@pytest.mark.slow
def test_workers_shards_and_damage_leave_the_same_bytes(path, tmp_path, monkeypatch):
    monkeypatch.setattr(duplicates, "SORTED_BYTES", 20_000)
    steps = [Tokenize(tokenizer(), append_eos=True), Pack(32)]
    options = {"deduplicate": "text", "validation_share": 0.2, "validation_key": "id"}
    run(path, tmp_path / "one", steps, **options)
    run(path, tmp_path / "two", steps, **options, num_proc=2)
    run(path, tmp_path / "shards", steps, **options, shard=(1, 2))
    for pattern in ("hashes/*", "scratch/*.firsts"):
        spoiled = next((tmp_path / "shards/.arrowtok").glob(pattern))
        spoiled.write_bytes(bytes(64) + spoiled.read_bytes()[64:])
    run(path, tmp_path / "shards", steps, **options)
    assert contents(tmp_path / "one") == contents(tmp_path / "two") == contents(tmp_path / "shards")


def test_no_text_is_in_both_splits_and_rows_are_numbered_without_gaps(rows, path, tmp_path):
    step = Tokenize(tokenizer(), max_length=500, return_overflowing_tokens=True)
    run(path, tmp_path / "split", step, deduplicate="text", validation_share=0.3)
    ids = [column(tmp_path / "split" / each, "id") for each in ("train", "validation")]
    assert sorted(ids[0] + ids[1]) == firsts(rows["text"])
    run(path, tmp_path / "out", step, deduplicate="text")
    numbers = column(tmp_path / "out", "overflow_to_sample_mapping")
    assert numbers == list(range(len(firsts(rows["text"]))))


def test_skipped_rows_shift_nothing(tmp_path):
    lines = [json.dumps({"key": n % 50, "text": str(n) if n != 3 else [1]}) for n in range(200)]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    options = {"deduplicate": "key", "on_bad_rows": "skip"}
    report = run(tmp_path / "in.jsonl", tmp_path / "out", Tokenize(tokenizer()), **options)
    assert column(tmp_path / "out", "text") == [str(n) for n in (0, 1, 2, *range(4, 50), 53)]
    assert report.bad_rows == 1


@pytest.mark.parametrize("option", ["deduplicate", "validation_key"])
def test_a_missing_column_is_named_before_any_writing(path, tmp_path, option):
    with pytest.raises(ArrowtokError, match=f"{option} names .* no column 'txt'"):
        run(path, tmp_path / "out", [], validation_share=0.1, **{option: "txt"})
    assert not (tmp_path / "out").exists()


def held_out(table, folder, seed=0):
    run(table, folder, [], validation_share=0.2, validation_key="id", seed=seed, overwrite=True)
    return set(map(int, column(folder / "validation", "id")))


def test_a_rows_split_follows_from_its_key_and_the_seed_alone(tmp_path):
    some = held_out(pa.table({"id": range(5000)}), tmp_path)
    assert 900 < len(some) < 1100
    more = held_out(pa.table({"id": [str(n) for n in reversed(range(-99, 9000))] * 2}), tmp_path)
    assert some == more & set(range(5000))
    assert some.isdisjoint(map(int, pq.read_table(tmp_path / "train")["id"].to_pylist()))
    assert 130 < len(some & held_out(pa.table({"id": range(5000)}), tmp_path, seed=1)) < 270


def test_a_key_must_be_there_and_needs_a_share(tmp_path):
    with pytest.raises(ArrowtokError, match="'id', row 1: the validation_key is null"):
        held_out(pa.table({"id": [1, None]}), tmp_path)
    with pytest.raises(ArrowtokError, match="validation_key needs a validation_share"):
        run(pa.table({"id": [1]}), tmp_path, [], validation_key="id")


@pytest.mark.parametrize("key", ["id", "meta.id"])
def test_a_string_is_the_same_key_where_its_column_has_become_json_text(tmp_path, key):
    for name, ids in (("a", ["x", 'é"', "1"]), ("b", ["x", 'é"', 1, 2])):
        rows = ({"text": f"{name}{id}", "id": id, "meta": {"id": id}} for id in ids)
        (path := tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        options = {"deduplicate": key, "remove_columns": ["id", "meta"], "append": True}
        run(path, tmp_path / "out", [], **options)
    assert column(tmp_path / "out", "text") == ["ax", 'aé"', "a1", "b2"]
