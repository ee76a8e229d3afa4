"""Built-in steps that are wrapped or subclassed, and users' steps that declare what they do."""

import json
import pickle
import sqlite3
import warnings

import datasets
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import regex

from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Step, Tokenize, map_dataset, run, stream
from arrowtok.jobs.inspection import Inspection
from tests.jobs.folders import column, concatenated, oracle_ids, reviews, tokenizer

COUNTS = ("tokens", "padding", "truncated_rows", "unknown_tokens", "dropped_tokens", "capacity")


def counts(report):
    return {name: getattr(report, name) for name in COUNTS}


def lowered(batch):
    return batch.set_column(1, "text", pc.utf8_lower(batch["text"]))


class Lowering(Tokenize):
    def __call__(self, batch):
        return super().__call__(lowered(batch))


@pytest.mark.slow
@pytest.mark.parametrize("workers", [None, 2])
@pytest.mark.parametrize("mask", [True, False])
@pytest.mark.parametrize("given", [lambda b: b, lambda b: pa.Table.from_batches([b])])
def test_counts_survive_wrapping(data, tmp_path, workers, mask, given):
    step = Tokenize(tokenizer(), padding="max_length", max_length=24, return_attention_mask=mask)
    bare = run(data, tmp_path / "bare", step)
    wrapped = run(data, tmp_path / "wrapped", lambda batch: step(given(batch)), num_proc=workers)
    assert bare.truncated_rows == sum(len(row) > 24 for row in oracle_ids()) > 0
    assert counts(wrapped) == counts(bare) and bare.padding > 0


def test_a_wrapper_that_drops_rows_reports_the_tokens_that_are_left(data, tmp_path):
    step = Tokenize(tokenizer(), max_length=24)
    report = run(data, tmp_path / "out", lambda batch: step(batch)[:1])
    assert report.tokens == len(concatenated(column(tmp_path / "out")))


def test_a_wrapped_pack_counts_too(data, tmp_path):
    tokenize, pack = Tokenize(tokenizer()), Pack(64, remainder="drop")
    report = run(data, tmp_path / "out", lambda batch: pack(tokenize(batch)))
    assert report.tokens + report.dropped_tokens == len(concatenated(oracle_ids()))
    assert report.dropped_tokens > 0 and report.fill_rate == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"padding": "longest"}, {"max_length": 8, "return_overflowing_tokens": True}],
)
def test_a_subclass_is_called_and_keeps_what_its_class_does(data, tmp_path, options):
    own, plain = Lowering(tokenizer(), **options), [lowered, Tokenize(tokenizer(), **options)]
    assert list(stream(data, own, batch_size=7)) == list(stream(data, plain, batch_size=7))
    reports = run(data, tmp_path / "own", own, num_proc=2), run(data, tmp_path / "plain", plain)
    assert pq.read_table(tmp_path / "own") == pq.read_table(tmp_path / "plain")
    assert counts(reports[0]) == counts(reports[1])
    assert Inspection(tmp_path / "own").tokenizer() == tokenizer()


class Joining(Tokenize):
    def __init__(self, tok, separator):
        super().__init__(tok, column="joined")
        self.separator = separator

    def __call__(self, batch, context):
        context.count("joined", len(batch))
        joined = pc.binary_join_element_wise(batch["text"], batch["text"], self.separator)
        return super().__call__(batch.append_column("joined", joined))


def test_a_subclass_with_arguments_and_columns_of_its_own(data, tmp_path):
    step = pickle.loads(pickle.dumps(Joining(tokenizer(), "|")))
    report = run(data, tmp_path / "out", step, remove_columns="text")
    text = reviews()["text"][0].as_py()
    assert column(tmp_path / "out")[0] == tokenizer().encode(f"{text}|{text}")
    assert report.counters == {"joined": 500}
    with pytest.raises(ArrowtokError, match="another job"):
        run(data, tmp_path / "out", Joining(tokenizer(), "/"), remove_columns="text")


def test_a_subclass_of_pack_is_called_with_a_warning(data):
    class Marking(Pack):
        def __call__(self, batch):
            packed = super().__call__(batch)
            return packed.append_column("mark", pa.repeat(1, len(packed)))

    with pytest.warns(ArrowtokWarning, match="each batch is packed alone"):
        table = stream(data, [Tokenize(tokenizer()), Marking(64)]).to_reader().read_all()
    assert "mark" in table.column_names
    assert concatenated(table["input_ids"].to_pylist()) == concatenated(oracle_ids())


class Characters(Step):
    columns_read, columns_written = ("text",), ("characters",)

    def __call__(self, batch):
        assert batch.schema.names == ["id", "text"] or not len(batch)
        return batch.append_column("characters", pc.utf8_length(batch["text"]))


def test_a_declared_step_is_given_only_what_is_needed(data):
    batches = stream(data, Characters(), remove_columns=["text", "label"])
    assert batches.schema.names == ["id", "characters"]
    assert batches.to_reader().read_all()["characters"] == pc.utf8_length(reviews()["text"])


class PaddedBytes(Step):
    """Uses the parts of the protocol that the built-in steps pad with."""

    columns_read, columns_written, needs = ("text",), ("padded",), ("longest",)

    def measure(self, batch):
        return {"padded": pc.utf8_length(batch["text"])}

    def __call__(self, batch, context):
        padded = pc.utf8_rpad(batch["text"], context.longest.get("padded", 0))
        return batch.append_column("padded", padded)


def test_a_users_step_can_measure(data, tmp_path):
    run(data, tmp_path / "out", PaddedBytes(), num_proc=2)
    longest = max(map(len, reviews()["text"].to_pylist()))
    assert set(map(len, column(tmp_path / "out", "padded"))) == {longest}


def test_an_unknown_need_is_refused(data):
    step = PaddedBytes()
    step.needs = ["longst"]
    with pytest.raises(ArrowtokError, match="needs must be 'place' or"):
        stream(data, step)


def test_attributes_of_a_plain_object_are_not_taken_for_the_protocol(tmp_path):
    class Own:
        tokenizer, describe, columns_read = "mine", "mine", ()

        def __call__(self, batch, context=3):
            return batch[:context].select(["text"])

    assert run(reviews(), tmp_path / "out", Own()).rows == 3


class Lookup:
    def __init__(self):
        self.database = sqlite3.connect(":memory:")

    def __call__(self, batch):
        return batch


def test_a_value_that_cannot_be_pickled_is_warned_of(data, tmp_path):
    message = r"Connection in step 1 \(Lookup\) cannot be pickled.*describe\(\)"
    with pytest.warns(ArrowtokWarning, match=message):
        run(data, tmp_path / "out", Lookup())
    with pytest.warns(ArrowtokWarning, match=message):
        map_dataset(datasets.Dataset(reviews()), Lookup())
    batches = stream(data, Lookup())
    assert sum(map(len, batches)) == 500  # Nothing is compared until a state is asked for.
    with pytest.warns(ArrowtokWarning, match=message):
        batches.state_dict()


def test_describing_a_step_is_the_remedy(data, tmp_path):
    class Described(Lookup, Step):
        version = 1

        def describe(self):
            return {"version": self.version}

    run(data, tmp_path / "out", step := Described())
    step.version = 2
    with pytest.raises(ArrowtokError, match=r"version of step 1 .* was 1 and is now 2"):
        run(data, tmp_path / "out", step)
    step.version = {1}
    with pytest.raises(ArrowtokError, match="must give a dict of JSON"):
        run(data, tmp_path / "out", step)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"num_proc": 2, "validation_share": 0.3, "shuffle": True}])
def test_rows_in_and_out_of_each_step(data, tmp_path, options):
    def even(batch):
        return batch.filter(pc.equal(pc.bit_wise_and(batch["id"], 1), 0))

    report = run(data, tmp_path / "out", [even, Tokenize(tokenizer()), Pack(64)], **options)
    rows = [(step.name.rpartition(".")[2], step.rows_in, step.rows_out) for step in report.steps]
    assert rows == [("even", 500, 250), ("Tokenize", 250, 250), ("Pack", 250, report.rows)]
    assert Inspection(tmp_path / "out").report == report
    manifest = json.loads((tmp_path / "out/.arrowtok/manifest.json").read_text())
    assert manifest["result"]["steps"][0]["rows_out"] == 250


def test_a_step_that_refuses_to_be_pickled_runs_with_a_warning(data, tmp_path):
    class Refusing(Lookup):
        def __getstate__(self):
            raise TypeError("no")

    with pytest.warns(ArrowtokWarning, match="Refusing.*cannot be pickled"):
        assert run(data, tmp_path / "out", Refusing()).rows == 500


def test_wrapped_packing_counts_each_token_once(data, tmp_path):
    tokenize, pack = Tokenize(tokenizer(), padding=True), Pack(64, remainder="pad")
    renamed = {"input_ids": "ids"}
    report = run(data, tmp_path / "out", lambda b: pack(tokenize(b)).rename_columns(renamed))
    assert report.tokens == len(concatenated(oracle_ids())) == report.capacity - report.padding


def test_compiled_patterns_of_regex_are_told_apart(data, tmp_path):
    def matching(pattern):
        return lambda batch: batch if pattern.search("a") else batch[:0]

    assert run(data, tmp_path / "out", matching(regex.compile("."))).rows == 500
    with (
        warnings.catch_warnings(action="ignore"),
        pytest.raises(ArrowtokError, match="another job"),
    ):
        run(data, tmp_path / "out", matching(regex.compile("z")))


def test_a_context_that_is_used_as_text_is_warned_of(data):
    with pytest.warns(ArrowtokWarning, match="Rename the parameter"):
        list(stream(data, lambda batch, context=None: f"{context or ''}Q" and batch))


def test_attributes_of_a_declared_step_that_mean_something_else(data, tmp_path):
    step = PaddedBytes()
    step.start = 0
    assert run(data, tmp_path / "out", step).rows == 500
    step.tokenizer = str.split
    with pytest.raises(ArrowtokError, match=r"`tokenizer` of step 1 \(PaddedBytes\)"):
        run(data, tmp_path / "other", step)
