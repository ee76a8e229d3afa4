import pickle
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize, Tokenizer, mix
from arrowtok.io.finished.cache import cache
from tests.jobs.folders import concatenated, reviews, tokenizer
from tests.streaming.indexed.common import column, cut, documents, numbered, plain, read, written
from tests.support import FIXTURES

WEIGHTS = {"long": 6, "short": 3, "tiny": 1}
LONGEST = 300


@pytest.fixture(params=[("parquet",) * 3, ("megatron", "arrow", "datatrove")], ids="-".join)
def sources(request, tmp_path):
    """Their rows differ in length, and those of "long" grow along it."""
    random = np.random.default_rng(0)
    tables = {
        "long": numbered(np.sort(random.integers(1, LONGEST, 400))),
        "short": numbered(random.integers(0, 9, 3_000), 100_000),
        "tiny": numbered(random.integers(1, 40, 30), 200_000),
    }
    return {
        name: written(table, tmp_path / name, format=format)
        for (name, table), format in zip(tables.items(), request.param, strict=True)
    }


def test_every_stretch_has_the_shares(sources):
    mixed = mix(sources, weights=WEIGHTS, tokens=120_000)
    rows = list(mixed)
    names, lengths = np.array(column(rows, "source")), np.array(list(map(len, column(rows))))
    assert (
        mixed._view._rounds > 4
        and 120_000 <= mixed.tokens == lengths.sum() < 120_000 + LONGEST + 50
    )
    for name, weight in WEIGHTS.items():
        own = np.cumsum(lengths * (names == name))
        assert np.abs(own - lengths.cumsum() * weight / 10).max() < LONGEST
        report = mixed.sources[name]
        assert (report.rows, report.tokens) == (np.sum(names == name), own[-1])
        assert report.epochs == own[-1] / sources[name].tokens > 1


def test_whole_epochs_come_first_each_in_a_new_order(sources):
    rows = list(mix(sources, weights=WEIGHTS, tokens=220_000))
    for name, source in sources.items():
        drawn = column(row for row in rows if row["source"] == name)
        epochs, rest = cut(drawn, len(source)), drawn[len(drawn) - len(drawn) % len(source) :]
        assert all(sorted(each) == sorted(column(source)) for each in epochs)
        assert len({str(each) for each in [*epochs, column(source)]}) == len(epochs) + 1 > 2
        assert len({row[0] for row in rest if row}) == sum(map(bool, rest))


def test_any_row_is_reached_without_those_before(sources):
    mixed = mix(sources, weights=WEIGHTS, tokens=120_000, seed=1)
    rows, chosen = plain(list(mixed)), np.random.default_rng(0).integers(len(mixed), size=300)
    cache.clear()
    assert plain(pickle.loads(pickle.dumps(mixed)).__getitems__(chosen)) == [
        rows[n] for n in chosen
    ]
    same = mix(sources, weights={"long": 0.6, "short": 0.3, "tiny": 0.1}, tokens=120_000, seed=1)
    other = mix(sources, weights=WEIGHTS, tokens=120_000, seed=2)
    assert plain(list(same)) == rows != plain(list(other))
    assert (
        same.__arrowtok_source__().fingerprint()
        == mixed.__arrowtok_source__().fingerprint()
        != other.__arrowtok_source__().fingerprint()
    )


def test_the_order_never_changes(tmp_path, monkeypatch):
    monkeypatch.undo()
    parts = {"a": numbered([300] * 9_000), "b": numbered([50] * 7, 10**7)}
    loaded = {name: written(parts[name], tmp_path / name, format="megatron") for name in parts}
    mixed = mix(loaded, weights={"a": 2, "b": 1}, tokens=5 * 10**7)
    firsts = [int(mixed[n]["input_ids"][0]) for n in (0, 1, 2, 5_000, -1)]
    assert firsts == [2378100, 10000200, 10000050, 517800, 10000250]
    firsts = mixed.windows(2048).batches(4)[1_000]["input_ids"][:, 0].tolist()
    assert firsts == [1776686, 1297418, 735780, 30080]


def test_a_huge_mix_holds_nothing_for_each_row(sources):
    tracemalloc.start()
    mixed = mix(sources, weights=WEIGHTS, tokens=10**9)
    row, window = mixed[len(mixed) // 3], mixed.windows(100)[7_654_321]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(mixed) > 5 * 10**7 > 2 * peak and len(pickle.dumps(mixed)) < 10_000
    assert (
        plain(row["input_ids"]) in column(sources[row["source"]])
        and len(window["input_ids"]) == 100
    )


def test_windows_and_batches_of_a_mix(sources):
    mixed = mix(sources, weights=WEIGHTS, tokens=60_000)
    table = pa.table({"input_ids": column(mixed)})
    expected = Pack(100, remainder="drop", return_position_ids=True)(table).to_pylist()
    cache.clear()
    windows = pickle.loads(pickle.dumps(mixed)).windows(
        100, return_position_ids=True, return_seq_lengths=True
    )
    seen = concatenated(column(windows.batches(1, seed=5)))
    assert plain(list(windows)) == expected and windows.sources == mixed.sources
    assert seen != column(windows) and sorted(seen) == sorted(column(windows))
    batch = mixed.batches(len(mixed), padding=False)[0]
    assert sorted(plain(batch["input_ids"])) == sorted(column(mixed))


def test_a_mix_of_windows(sources):
    parts = {name: each.windows(20, return_seq_lengths=True) for name, each in sources.items()}
    mixed = mix(parts, weights=WEIGHTS, tokens=40_000)
    assert [each.rows for each in mixed.sources.values()] == [1200, 600, 200]
    known = {str(plain(row) | {"source": name}) for name in parts for row in parts[name]}
    assert plain(list(mixed)) == read(mixed.__arrowtok_source__()).to_pylist()
    assert {str(plain(row)) for row in mixed} <= known
    batch = mixed.batches(50)[3]
    assert batch["input_ids"].shape == (50, 20)
    assert batch["source"] == [list(WEIGHTS)[id // 100_000] for id in batch["input_ids"][:, 0]]


def test_a_mix_of_a_mix(sources):
    inner = mix({name: sources[name] for name in ("long", "short")})
    assert sorted(column(inner)) == sorted(column(sources["long"]) + column(sources["short"]))
    outer = mix({"both": inner, "tiny": sources["tiny"]})
    assert sorted(column(outer)) == sorted(column(inner) + column(sources["tiny"]))
    assert set(column(outer, "source")) == {"both", "tiny"}
    assert column(outer.windows(999)) == cut(concatenated(column(outer)), 999)


def test_without_a_budget_nothing_repeats(sources):
    report = mix(sources, weights={"long": 0, "short": 1, "tiny": 1}).sources
    assert (report["long"].rows, report["tiny"].epochs) == (0, 1.0)
    assert 0 <= report["short"].tokens - sources["tiny"].tokens < 9


def test_padding_is_no_part_of_a_share(tmp_path):
    padded = written(reviews(), tmp_path / "a", documents(padding="longest"))
    steps = [documents(), Pack(64, strategy="best_fit", remainder="pad", return_position_ids=True)]
    packed = written(reviews(), tmp_path / "b", steps, remove_columns=["position_ids"])
    flat = written(reviews(), tmp_path / "c", documents(), format="megatron")
    mixed = mix({"padded": padded, "flat": flat}, tokens=20_000)
    real = [row["attention_mask"].sum() for row in mixed if row["source"] == "padded"]
    assert sum(real) == mixed.sources["padded"].tokens < 10_500
    assert sum(row["attention_mask"].sum() for row in mixed) == mixed.tokens
    assert mixed.tokenizer == tokenizer() and mix({"packed": packed}).tokens == flat.tokens


def test_side_columns(tmp_path):
    one = numbered([2]).append_column("n", [[1]]).append_column("id", [[1]])
    other = pa.table({"input_ids": [[5, 6]], "url": ["u"], "id": ["x"], "source": ["own"]})
    parts = {"one": written(one, tmp_path / "a"), "other": written(other, tmp_path / "b")}
    with pytest.warns(ArrowtokWarning) as caught:
        mixed = mix(parts)
    assert [str(each.message) for each in caught] == [
        "The column 'source' of 'other' is replaced by that name in the mix.",
        "The column 'id' is left out of the mix, since it holds int64 and string.",
    ]
    assert plain(list(mixed)) == [
        {"input_ids": [0, 1], "n": 1, "url": None, "source": "one"},
        {"input_ids": [5, 6], "n": None, "url": "u", "source": "other"},
    ]
    assert read(mixed.__arrowtok_source__(), ["source", "url"]).to_pydict() == {
        "source": ["one", "other"],
        "url": [None, "u"],
    }


def test_tokenizers_are_compared_by_what_ids_mean(tmp_path):
    def with_added(token):
        tok = Tokenizer.from_pretrained(FIXTURES / "bpe")
        tok.padding_side = "left"
        tok.add_tokens([token] if token else [])
        return written(reviews(), tmp_path / f"added{token}", Tokenize(tok))

    base = written(reviews(), tmp_path / "base", Tokenize(tokenizer()))
    left, one, other = map(with_added, ("", "qqq", "zzz"))
    assert mix({"base": base, "one": one, "left": left}).tokenizer == one.tokenizer
    foreign = written(
        reviews(), tmp_path / "foreign", Tokenize(tokenizer("wordpiece")), format="megatron"
    )
    for parts in ({"a": one, "b": base, "c": other}, {"a": base, "c": foreign}):
        with pytest.raises(ArrowtokError, match="were written with different tokenizers: id"):
            mix(parts)
    with pytest.warns(ArrowtokWarning, match="'bare' records no tokenizer"):
        mix({"base": base, "bare": written(numbered([2]), tmp_path / "bare")})


def test_shares_that_whole_rows_cannot_meet_are_warned_of(tmp_path):
    parts = {
        "a": written(numbered([90]), tmp_path / "a"),
        "b": written(numbered([1]), tmp_path / "b"),
    }
    with pytest.warns(ArrowtokWarning, match="'a' has 90.0% of the tokens, not 50.0%") as caught:
        mix(parts, weights={"a": 1, "b": 1}, tokens=20)
    assert caught[0].filename == __file__


def test_refusals(tmp_path):
    rows, empty = written(numbered([2]), tmp_path / "a"), written(numbered([0]), tmp_path / "b")
    labelled = written(numbered([2]).append_column("labels", [[[1, 2]]]), tmp_path / "c")
    for parts, options, message in [
        ([rows], {}, "must be a dict of datasets"),
        ({}, {}, "must be a dict of datasets"),
        ({"a": "folder"}, {}, "must be what arrowtok.load returns"),
        ({"a": rows}, {"weights": {"b": 1}}, "a number for each of 'a'"),
        ({"a": rows}, {"weights": {"a": "1"}}, "weight of 'a' must be float"),
        ({"a": rows}, {"weights": {"a": -1}}, "must be 0 or more"),
        ({"a": rows}, {"weights": {"a": float("nan")}}, "must be 0 or more"),
        ({"a": rows}, {"weights": {"a": 0}}, "a weight above 0"),
        ({"a": empty}, {"weights": {"a": 1}}, "'a' has no tokens"),
        ({"a": rows}, {"tokens": 0}, "tokens must be at least 1"),
        ({"a": rows}, {"tokens": 10**15}, "tokens must be at most"),
        ({"a": rows}, {"weight": 1}, "Did you mean 'weights'"),
        ({"a": rows, "b": labelled}, {}, "'b' has the column 'labels', and 'a' does not"),
    ]:
        with pytest.raises(ArrowtokError, match=message):
            mix(parts, **options)


def test_as_a_source(sources, decoded, tmp_path):
    mixed = mix(sources, weights=WEIGHTS, tokens=60_000)
    source = pickle.loads(pickle.dumps(mixed.__arrowtok_source__()))
    blocks = sum(len(each._view.block_bounds()) - 1 for each in sources.values())
    cache.clear()
    decoded.clear()
    assert read(source).to_pylist() == plain(list(mixed)) and len(decoded) <= blocks
    assert len(source.units) > 5 and source.rows == len(mixed) == len(read(source, []))
    assert len(read(source.head(77))) == 77
    assert {path for path in source.paths() if "/tiny/" in path} <= set(
        map(str, tmp_path.glob("tiny/*"))
    )


def test_as_the_input_of_a_job_and_a_stream(data, tmp_path):
    parts = {
        name: written(data, tmp_path / name, documents(), format=name)
        for name in ("parquet", "megatron")
    }
    mixed = mix(parts, weights={"parquet": 1, "megatron": 3}, tokens=50_000)
    assert [each.digest for each in mixed.__arrowtok_source__().tokenizers] == [
        tokenizer()._snapshot.digest
    ]
    blend = written(mixed, tmp_path / "blend", format="megatron", num_proc=2)
    assert column(blend) == column(mixed) and blend.tokenizer == tokenizer()
    assert arrowtok.stream(mixed, []).to_reader().read_all().to_pylist() == plain(list(mixed))
    with pytest.raises(ArrowtokError, match="inside the output folder"):
        arrowtok.run(mixed, tmp_path / "parquet", [], overwrite=True)


def test_json_text_is_not_mixed_with_plain_strings(tmp_path):
    parts = {}
    for name, ids in {"plain": ['"a"'], "varied": ['"a"', "1"]}.items():
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(f'{{"input_ids": [5], "id": {id}}}\n' for id in ids))
        arrowtok.run(path, tmp_path / name, [])
        parts[name] = arrowtok.load(tmp_path / name)
    with pytest.warns(ArrowtokWarning, match="'id' is left out"):
        assert mix(parts).schema.names == ["input_ids", "source"]
