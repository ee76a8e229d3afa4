import json
import shutil
from itertools import islice

import duckdb
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import tokenizers

import arrowtok
from arrowtok import ArrowtokError, Pack, Tokenize, stream
from scripts.make_stream_example import EXAMPLE, example_stream
from tests.io.reading import shrink
from tests.support import FIXTURES

REVIEWS = FIXTURES / "reviews.parquet"
TEXTS = [" ".join("abcdefghij"[: 1 + number * 7 % 10]) for number in range(50)]
IDS = [list(range(1, len(text.split()) + 1)) for text in TEXTS]


@pytest.fixture(scope="module")
def toy():
    vocab = {token: id for id, token in enumerate("_abcdefghij")}
    return arrowtok.Tokenizer(
        arrowtok.models.WordLevel(vocab, unk_token="_"),
        pre_tokenizer=arrowtok.pre_tokenizers.WhitespaceSplit(),
    )


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Fifty rows in groups of sixteen, read as several units of several batches."""
    shrink(monkeypatch, unit=100, block=120)
    table = pa.table({"id": range(50), "text": TEXTS})
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=16)
    return tmp_path / "rows.parquet"


def listed(batches):
    return [batch.to_pydict() for batch in batches]


def column(batches, name="input_ids"):
    return [value for batch in batches for value in batch[name].to_pylist()]


def odd_rows(batch):
    return batch.filter(pc.equal(pc.bit_wise_and(batch["id"], 1), 1))


def test_ids_are_the_oracles_on_every_pass():
    oracle = tokenizers.Tokenizer.from_file(str(FIXTURES / "bpe/tokenizer.json"))
    expected = [each.ids for each in oracle.encode_batch(column([pq.read_table(REVIEWS)], "text"))]
    step = Tokenize(arrowtok.Tokenizer.from_pretrained(FIXTURES / "bpe"))
    batches = stream(REVIEWS, step, batch_size=64, remove_columns=["text"])
    assert column(batches) == column(batches) == expected
    assert batches.schema.names == ["id", "label", "input_ids", "attention_mask"]


def test_batch_size_counts_output_rows(rows, toy):
    batches = list(stream(rows, [Tokenize(toy), Pack(4)], batch_size=20))
    assert [len(batch) for batch in batches] == [20, 20, 20, 9]
    assert [id for row in column(batches) for id in row] == [id for row in IDS for id in row]


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("batch_size", [1, 2, 17])
def test_longest_is_that_of_each_batch_handed_out(rows, toy, side, batch_size):
    step = Tokenize(toy, padding="longest", padding_side=side, pad_token="_")
    for batch in stream(rows, step, batch_size=batch_size):
        assert batch.equals(step(batch.select(["id", "text"])))


def test_without_a_mask_a_batch_still_has_one_width(rows, toy):
    step = Tokenize(toy, padding="longest", pad_token="_", return_attention_mask=False)
    batches = list(stream(rows, step, batch_size=3))
    assert all(len(set(map(len, column([batch])))) == 1 for batch in batches)
    assert [[id for id in row if id] for row in column(batches)] == IDS


@pytest.mark.slow
@pytest.mark.parametrize(
    "steps",
    [
        lambda toy: [Tokenize(toy, padding="longest", pad_token="_")],
        lambda toy: [Tokenize(toy), Pack(7)],
        lambda toy: [Tokenize(toy), Pack(12, strategy="best_fit")],
        lambda toy: [odd_rows, Tokenize(toy, max_length=4, return_overflowing_tokens=True)],
    ],
)
@pytest.mark.parametrize("batch_size", [1, 8])
def test_resuming_from_every_position(rows, toy, steps, batch_size):
    first, again = (stream(rows, steps(toy), batch_size=batch_size) for _ in range(2))
    states, unbroken = [first.state_dict()], []
    for batch in first:
        unbroken.append(batch.to_pydict())
        states.append(first.state_dict())
    for done, state in enumerate(states):
        again.load_state_dict(json.loads(json.dumps(state)))
        assert listed(islice(again, 3)) == unbroken[done : done + 3]
        assert again.state_dict() == states[min(done + 3, len(unbroken))]
    assert listed(again) == unbroken


@pytest.mark.parametrize("name", ["rows.parquet", "rows.jsonl", "rows.csv"])
def test_stopping_twice_with_other_batch_sizes(rows, toy, name):
    frame, path = polars.read_parquet(rows), rows.with_name(name)
    frame.write_ndjson(rows.with_suffix(".jsonl"))
    frame.write_csv(rows.with_suffix(".csv"))
    steps, seen, state = [Tokenize(toy), Pack(7)], [], None
    for batch_size in (5, 16, 1000):
        part = stream(path, steps, batch_size=batch_size)
        part.load_state_dict(state or part.state_dict())
        seen += islice(part, 1)
        state = part.state_dict()
    assert column(seen) == column(stream(rows, steps))


def test_a_state_fits_a_copy_of_the_input_but_no_other_stream(rows, toy, tmp_path):
    original = stream(rows, Tokenize(toy), batch_size=5)
    next(iter(original))
    state = original.state_dict()
    copy = stream(shutil.copy(rows, tmp_path / "copy.parquet"), Tokenize(toy))
    copy.load_state_dict(state)
    assert column(copy) == IDS[5:]
    others = {
        "inputs": stream(REVIEWS, Tokenize(toy)),
        "steps": stream(rows, Tokenize(toy, max_length=3)),
        "remove_columns": stream(rows, Tokenize(toy), remove_columns="id"),
        "read_options": stream(rows, Tokenize(toy), input_columns=["text"]),
    }
    for name, other in others.items():
        with pytest.raises(ArrowtokError, match=f"with other {name}"):
            other.load_state_dict(state)
    with pytest.raises(ArrowtokError, match="format version 2"):
        copy.load_state_dict(state | {"format_version": 2})
    for damaged in (None, {}, state | {"unit": 99}, state | {"held_rows": "AAAA"}):
        with pytest.raises(ArrowtokError, match="not what state_dict"):
            copy.load_state_dict(damaged)


def test_a_state_of_the_first_format_still_loads():
    batches = example_stream()
    batches.load_state_dict(json.loads((EXAMPLE / "state.json").read_text()))
    assert column(batches) == column(example_stream())[3:] == [[1, 1, 2], [1, 2, 3]]


def test_readers(rows, toy):
    for steps, expected in (([], IDS), ([odd_rows], IDS[1::2])):
        batches = stream(rows, [*steps, Tokenize(toy)], batch_size=7)
        assert column(batches.to_reader()) == column([pa.table(batches)]) == expected
        assert polars.DataFrame(batches)["input_ids"].to_list() == expected
        assert [
            row for (row,) in duckdb.sql("select input_ids from batches").fetchall()
        ] == expected


def test_duckdb_reads_on_from_a_loaded_state(rows, toy):
    batches = stream(rows, Tokenize(toy), batch_size=7)
    next(iter(batches))
    batches.load_state_dict(batches.state_dict())
    assert duckdb.sql("select min(id), count(*) from batches").fetchall() == [(7, 43)]


def test_no_rows(toy):
    empty = pa.table({"id": [1], "text": ["a"]})[:0]
    table = stream(empty, [odd_rows, Tokenize(toy)]).to_reader().read_all()
    assert (len(table), table.schema.field("input_ids").type) == (0, pa.list_(pa.int32()))


def test_a_bad_row_is_told_by_file_and_line(tmp_path, toy, monkeypatch):
    shrink(monkeypatch, unit=100, block=40)
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n\n' * 20 + '{"text": null}\n')
    with pytest.raises(ArrowtokError, match=r"a\.jsonl, line 41, column 'text': .*nulls"):
        list(stream(tmp_path, Tokenize(toy)))


def test_a_csv_column_of_numbers_is_text(tmp_path, toy):
    (tmp_path / "a.csv").write_text("id;text\n1;7\n")
    assert column(stream(tmp_path, Tokenize(toy), delimiter=";"), "text") == ["7"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"batchsize": 1}, "Did you mean 'batch_size'"), ({"batch_size": 0}, "at least 1")],
)
def test_bad_options(rows, toy, options, message):
    with pytest.raises(ArrowtokError, match=message):
        stream(rows, Tokenize(toy), **options)


def test_memory_does_not_grow_with_a_row_group(tmp_path):
    text = pa.array([f"{number:04}" * 256 for number in range(4096)])
    table = pa.table({"text": pa.chunked_array([text] * 40)})
    pq.write_table(table, tmp_path / "a.parquet", use_dictionary=False)
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in stream(tmp_path, [], batch_size=4096)]
    assert len(held) == 40
    assert max(held) < 40 << 20


@pytest.mark.parametrize(
    ("removed", "kept"),
    [
        ([], [{"meta": {"n": 1, "in": {"body": "a b"}}}, {"meta": None}]),
        (["meta"], [{}, {}]),
        (["meta.in.body"], [{"meta": {"n": 1}}, {"meta": None}]),
    ],
)
def test_nested_fields(tmp_path, toy, removed, kept):
    (tmp_path / "a.jsonl").write_text('{"meta": {"n": 1, "in": {"body": "a b"}}}\n{}\n')
    step = Tokenize(toy, column="meta.in.body", nulls="keep", padding=True, pad_token="_")
    source, out = tmp_path / "a.jsonl", tmp_path / "out"
    arrowtok.run(source, out, step, num_proc=1, remove_columns=removed)
    for table in (pa.table(stream(source, step, remove_columns=removed)), pq.read_table(out)):
        assert column([table]) == [[1, 2], None]
        assert table.drop_columns(["input_ids", "attention_mask"]).to_pylist() == kept
    plain = pa.table(stream(source, []))
    assert column([step(plain)]) == step(plain.to_pydict())["input_ids"] == [[1, 2], None]


def test_a_field_that_parquet_cannot_hold(tmp_path, toy):
    (source := tmp_path / "a.jsonl").write_text('{"text": "a", "meta": {}}\n')
    assert column(stream(source, Tokenize(toy)), "meta") == [{}]
    for format, stored in (("parquet", "{}"), ("arrow", {})):
        arrowtok.run(source, tmp_path / format, Tokenize(toy), format=format)
        assert arrowtok.load(tmp_path / format)[0]["meta"] == stored


def test_a_column_with_a_dot_in_its_name_comes_first(toy):
    table = pa.table({"meta": [{"body": "a"}], "meta.body": ["b"]})
    (batch,) = stream(table, Tokenize(toy, column="meta.body"))
    assert (column([batch]), column([batch], "meta")) == ([[2]], [{"body": "a"}])
