import functools
import importlib
import json
import os
import pickle
import runpy
import subprocess
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from arrowtok import ArrowtokError, Pack, Tokenize, TokenizeCompletion
from arrowtok.steps import output
from arrowtok.steps.chain import Chain
from arrowtok.steps.chain.measure import Lengths, Measure
from arrowtok.steps.context import total_reported
from arrowtok.steps.identity import Description
from arrowtok.steps.protocol import as_steps
from tests.steps.support import ids, rows, texts, toy
from tests.support import ROOT

SCHEMA = pa.schema({"id": pa.int64(), "text": pa.string(), "blob": pa.binary()})
WINDOWS = {"max_length": 2, "return_overflowing_tokens": True}


def unchanged(batch):
    return batch


def long_ones(batch):
    return batch.filter(pc.greater(pc.utf8_length(batch["text"]), 1))


class InPairs:
    """A user's own stateful step: it lets rows through two at a time."""

    def __init__(self, held=None):
        self.held = held

    def start(self, state=None):
        return InPairs(state)

    def feed(self, batch):
        batch = batch if self.held is None else pa.concat_batches([self.held, batch])
        even = len(batch) // 2 * 2
        self.held = batch[even:] if even < len(batch) else None
        return batch[:even]

    def flush(self):
        held, self.held = self.held, None
        return held

    def state(self):
        return self.held


def describe_step(step):
    return Description(as_steps(step)).steps[0]


def measured(chain, batch):
    one = chain.start(measuring=True)
    assert list(one.feed(batch)) == []
    return one.measure()


def job(steps, *units, **options):
    """What `run` does, with one batch for each unit."""
    chain = Chain(steps, units[0].schema, **options)
    units = [unit.select(chain.columns) for unit in units]
    measures = [Measure.from_json(measured(chain, unit).to_json()) for unit in units]
    chain = pickle.loads(pickle.dumps(chain.measured(sum(measures, Measure()))))
    batches, held = [], []
    for index, unit in enumerate(units):
        one = chain.start(first_row=sum(measures[:index], Measure()).rows)
        batches += [*one.feed(unit), *one.settle()]
        held.append(one.states())
    last = chain.start()
    batches += [each for states in held for each in last.feed_states(states)]
    return pa.Table.from_batches([*batches, *last.flush()]).to_pydict()


def test_only_columns_that_are_used_or_kept_are_read():
    tokenize = Tokenize(toy())

    def read(steps, *removed):
        return Chain(steps, SCHEMA, remove_columns=removed).columns

    assert read([tokenize]) == ["id", "text", "blob"]
    assert read([tokenize], "text", "blob") == ["id", "text"]
    assert read([tokenize, Pack(4), unchanged]) == ["text"]
    assert read([tokenize, unchanged], "blob") == ["id", "text", "blob"]


def test_the_schema_is_known_unless_a_users_step_decides_it():
    removed = ["text", "blob", "attention_mask"]
    known = Chain(Tokenize(toy()), SCHEMA, remove_columns=removed)
    assert known.schema == pa.schema({"id": pa.int64(), "input_ids": pa.list_(pa.int32())})
    unknown = Chain([unchanged, Tokenize(toy())], SCHEMA, remove_columns=removed)
    assert (unknown.schema, unknown.empty_output().schema) == (None, known.schema)


def test_pack_sees_the_mask_that_is_to_be_removed():
    steps = [Tokenize(toy(), padding=True), Pack(3)]
    result = job(steps, texts("a", "b c"), remove_columns="attention_mask")
    assert result == {"input_ids": rows("abc"), "seq_lengths": [[1, 2]]}


@pytest.mark.parametrize("first", [[], [unchanged]])
def test_an_unknown_column_to_remove(first):
    with pytest.raises(ArrowtokError, match=r"'txet'.*Did you mean 'text'"):
        job([*first, Tokenize(toy())], texts("a"), remove_columns="txet")


def test_things_that_are_not_steps():
    for thing in (toy(), Tokenize, "tokenize", None):
        with pytest.raises(ArrowtokError, match="is not a step"):
            Chain([thing], SCHEMA)
    with pytest.raises(ArrowtokError, match=r"from step 1 .*not dict"):
        list(Chain(lambda batch: {}, SCHEMA).start().feed(texts("a")))


def test_a_users_step_must_keep_to_one_schema():
    values = iter([[1], [None], ["a"]])
    one = Chain(lambda _: pa.record_batch({"n": next(values)}), SCHEMA).start()
    assert [next(one.feed(texts("a")))["n"].type for _ in range(2)] == [pa.int64()] * 2
    with pytest.raises(ArrowtokError, match=r"n: int64.*n: string"):
        list(one.feed(texts("a")))


def test_longest_is_the_whole_inputs():
    step = Tokenize(toy(), padding="longest", target_column="to")
    result = job(step, texts("a", "a b", to=["x y", "x"]), texts("a b c d", "a", to=["x", "x"]))
    assert result["input_ids"] == rows("a___ ab__ abcd a___")
    assert result["labels"] == rows("xy x- x- x-")


def test_extreme_padding_is_refused():
    chain = Chain(Tokenize(toy(), padding=True), SCHEMA)
    outlier = Measure((), {(0, "input_ids"): Lengths(1, 200_000, 200_000)})
    assert chain.measured(outlier).stages[0].longest == {"input_ids": 200_000}
    with pytest.raises(ArrowtokError, match=r"200,000 tokens.*max_length"):
        chain.measured(outlier + Measure((), {(0, "input_ids"): Lengths(10**4, 10**6, 300)}))


def test_windows_are_numbered_from_the_start_of_the_steps_input():
    units = texts("a b c", "d"), texts("e f g", "h i")
    assert job(Tokenize(toy(), **WINDOWS), *units)["overflow_to_sample_mapping"] == [
        0,
        0,
        1,
        2,
        2,
        3,
    ]
    filtered = job([long_ones, Tokenize(toy(), **WINDOWS)], *units)
    assert filtered["overflow_to_sample_mapping"] == [0, 0, 1, 1, 2]


def test_faults_are_numbered_from_first_row():
    one = Chain(Tokenize(toy()), texts().schema).start(first_row=100)
    list(one.feed(texts("a")))
    with pytest.raises(ArrowtokError, match="column 'text', row 102"):
        list(one.feed(texts("a", None)))


def test_leftovers_of_units_go_through_a_last_pass_in_order():
    steps = [InPairs(), Tokenize(toy()), Pack(3)]
    result = job(steps, texts("a b", "c d", "e"), texts("f", "g h i", "j"), texts("k l"))
    assert result["input_ids"] == rows("abc fgh die jkl")


@pytest.mark.parametrize(
    "options",
    [
        {"padding": "max_length", "max_length": 500},
        {"max_length": 20, "stride": 18, "return_overflowing_tokens": True},
    ],
)
def test_output_that_swells_comes_in_bounded_batches(options, monkeypatch):
    monkeypatch.setattr(output, "OUTPUT_BYTES", 20_000)
    batch, step = texts(*["a " * 200] * 40), Tokenize(toy(), **options)
    parts = list(Chain(step, batch.schema).start().feed(batch))
    assert max(part.nbytes for part in parts) <= 2 * 20_000
    assert pa.concat_batches(parts) == step(batch)


def test_one_long_row_does_not_widen_all_that_were_read_with_it(monkeypatch):
    monkeypatch.setattr(output, "OUTPUT_BYTES", 20_000)
    batch, step = texts(*["a"] * 500, "b " * 1000, *["c"] * 500), Tokenize(toy(), padding=True)
    chain = Chain(step, batch.schema)
    parts = list(chain.start().feed(batch))
    assert max(part.nbytes for part in parts) <= 2 * 20_000
    assert chain.repad(pa.concat_batches(parts)) == step(batch)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("kind", ["targets", "completion"])
def test_rows_from_several_batches_are_padded_as_one(side, kind):
    options = {"padding": True, "padding_side": side, "nulls": "keep", "return_length": True}
    step = TokenizeCompletion(toy(), prompt_column="to", completion_column="text", **options)
    if kind == "targets":
        more = {"return_offsets_mapping": True, "return_word_ids": True}
        step = Tokenize(toy(), target_column="to", **options, **more)

    def copies(batch):
        return batch.append_column("copy", batch["attention_mask"])

    batch = texts("a b c d e", "a", None, "a b c", "a", to=["x ", "x ", "x ", "x ", "x y z w "])
    chain = Chain([step, copies], batch.schema)
    parts = [next(chain.start().feed(part)) for part in (batch[:2], batch[2:])]
    assert chain.repad(pa.concat_batches(parts)[1:4]) == copies(step(batch[1:4]))


def test_counts():
    steps = [Tokenize(toy(), padding=True, max_length=3, nulls="drop"), Pack(4, remainder="drop")]
    one = Chain(steps, texts().schema).start()
    result = [*one.feed(texts("a b c d", None, "? e")), *one.flush()]
    assert result[0]["input_ids"].to_pylist() == [[*ids("abc"), 1]]
    assert +one.counts[0].reported == {
        "tokens": 5,
        "padding": 1,
        "truncated_rows": 1,
        "truncated_tokens": 1,
        "null_rows": 1,
        "unknown_tokens": 1,
    }
    total = total_reported(one.counts)
    assert [total[name] for name in ("tokens", "padding", "dropped_tokens")] == [4, 0, 1]


MODULE = """
import re
import pyarrow.compute as pc

WORDS, PATTERN = {"a", "b", "c"}, re.compile("x")

def helper(batch):
    return batch[:1] if WORDS and PATTERN else helper(batch)

class Keep:
    def __init__(self, count):
        self.count = count
    def __call__(self, batch):
        return batch[: self.count]

def make(limit):
    return lambda batch, default=3: Keep(4)(helper(batch))[:limit] or pc

step = make(2)
"""


def described(source, folder):
    folder.mkdir()
    (folder / "own.py").write_text(source)
    return describe_step(runpy.run_path(str(folder / "own.py"))["step"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        *(("make(2)", "make(3)"), ("[:1]", "[:2]"), ('"c"', '"d"'), ('"x"', '"y"')),
        *(("default=3", "default=4"), ("Keep(4)", "Keep(5)"), (": self.count", "self.count :")),
    ],
)
def test_a_function_is_described_by_all_that_it_uses(change, tmp_path):
    before = described(MODULE, tmp_path / "before")
    assert described("\n# Moved down.\n" + MODULE, tmp_path / "moved") == before
    assert described(MODULE.replace(*change), tmp_path / "after") != before


@pytest.mark.slow
def test_a_description_is_the_same_in_another_process(tmp_path):
    here = described(MODULE, tmp_path / "own")
    code = (
        "import json, runpy, sys; from tests.steps.chain.test_chain import describe_step;"
        "print(json.dumps(describe_step(runpy.run_path(sys.argv[1])['step'])))"
    )
    command = [sys.executable, "-c", code, tmp_path / "own" / "own.py"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "7"}, cwd=ROOT)
    assert json.loads(printed) == here


def test_steps_held_by_a_function_and_our_own_are_described_by_their_settings():
    steps = [Tokenize(toy()), Tokenize(toy(), max_length=3), Pack(4), Pack(5)]
    steps += [functools.partial(lambda batch, step: step(batch), step=each) for each in steps]
    assert len({json.dumps(describe_step(step)) for step in steps}) == 8


def test_an_edit_to_an_installed_step_is_seen(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    descriptions = []
    for count in ("1", "1", "22"):
        source = f"ROWS = {count}\ndef step(batch):\n    return batch[:ROWS]\n"
        (folder / "installed_steps.py").write_text(source)
        importlib.invalidate_caches()
        descriptions.append(describe_step(importlib.import_module("installed_steps").step))
        del sys.modules["installed_steps"]
    assert descriptions[0] == descriptions[1] != descriptions[2]
