"""Warming up and measuring leave no trace in a user's step, and copies that drift are noticed."""

import enum
import functools
import sys
import threading
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pytest
import transformers

from arrowtok import ArrowtokWarning, Step, Tokenize, run, stream
from tests.jobs.folders import column, tokenizer
from tests.support import FIXTURES

SEEN = set()
DRIFTS = r"changes, but each worker.*`context`.*StatefulStep.*num_proc=1"


def unseen(seen, batch):
    ids = batch["id"].to_pylist()
    keep = [id not in seen for id in ids]
    seen.update(ids)
    return batch.filter(pa.array(keep, pa.bool_()))


def in_a_global(batch):
    return unseen(SEEN, batch)


def in_a_closure():
    seen = set()
    return lambda batch: unseen(seen, batch)


def rebound():
    highest = -1

    def step(batch):
        nonlocal highest
        fresh, highest = batch["id"][0].as_py() > highest, batch["id"][-1].as_py()
        return batch if fresh else batch[:0]

    return step


def in_a_default():
    return lambda batch, seen=set(): unseen(seen, batch)


def in_a_class():
    class Shared:
        seen = set()  # noqa: RUF012

        def __call__(self, batch):
            return unseen(self.seen, batch)

    return Shared()


@dataclass(frozen=True, slots=True)
class InSlots:
    seen: set = field(default_factory=set)

    def __call__(self, batch):
        return unseen(self.seen, batch)


class Declared(Step):
    columns_read = ("id",)

    def __init__(self):
        self.parts, self.lock = [InSlots()], threading.Lock()

    def __call__(self, batch):
        with self.lock:
            return self.parts[0](batch)


class MadeOnFirstUse:
    def __call__(self, batch):
        return unseen(vars(self).setdefault("seen", set()), batch)


STEPS = {
    "global": lambda: SEEN.clear() or in_a_global,
    "closure": in_a_closure,
    "rebound": rebound,
    "default": in_a_default,
    "class": in_a_class,
    "slots": InSlots,
    "method": lambda: InSlots().__call__,
    "declared": Declared,
    "first use": MadeOnFirstUse,
    "partial": lambda: functools.partial(unseen, set()),
}
each_step = pytest.mark.parametrize("make", STEPS.values(), ids=STEPS)


@pytest.mark.slow
@each_step
@pytest.mark.parametrize("padding", [False, "longest"])
def test_workers_lose_no_row_and_warn(data, tmp_path, make, padding):
    with pytest.warns(ArrowtokWarning, match=DRIFTS) as caught:
        run(data, tmp_path / "out", [make(), Tokenize(tokenizer(), padding=padding)], num_proc=2)
    assert column(tmp_path / "out", "id") == list(range(500))
    assert sum(each.category is ArrowtokWarning for each in caught) == 1


@pytest.mark.slow
@each_step
def test_measuring_in_one_process_leaves_no_trace(data, tmp_path, make):
    run(data, tmp_path / "out", [make(), Tokenize(tokenizer(), padding="longest")])
    assert column(tmp_path / "out", "id") == list(range(500))


@pytest.mark.slow
@each_step
def test_learning_a_streams_schema_leaves_no_trace(data, make):
    assert stream(data, make()).to_reader().read_all()["id"].to_pylist() == list(range(500))


def test_a_generator_is_not_advanced_by_measuring(data, tmp_path):
    random = np.random.default_rng(0)

    def drawing(batch):
        return batch.append_column("draw", pa.array(random.random(len(batch))))

    steps = [drawing, Tokenize(tokenizer(), padding="longest")]
    run(data, tmp_path / "out", steps)
    assert column(tmp_path / "out", "draw") == np.random.default_rng(0).random(500).tolist()
    with pytest.warns(ArrowtokWarning, match=f"'random' {DRIFTS}"):
        run(data, tmp_path / "workers", steps, num_proc=2)


def test_shards_and_resumed_runs_warn_too(data, tmp_path):
    for options in ({"shard": (0, 2)}, {}):
        with pytest.warns(ArrowtokWarning, match=f"'seen' {DRIFTS}"):
            run(data, tmp_path / "out", in_a_closure(), **options)


def test_a_model_that_is_loaded_on_first_use_is_no_change(data, tmp_path):
    theirs = transformers.PreTrainedTokenizerFast.from_pretrained(FIXTURES / "bpe")

    class Lazy:
        model = None

        def __call__(self, batch):
            self.model = self.model or Tokenize(tokenizer())
            theirs(batch["text"].to_pylist(), truncation=True, max_length=8)
            return self.model(batch)

    assert run(data, tmp_path / "out", Lazy(), num_proc=2).rows == 500


@functools.cache
def hidden():
    return set()


def test_a_trace_that_cannot_be_avoided_is_warned_of(data, tmp_path):
    def step(batch):
        return unseen(hidden(), batch)

    hidden.cache_clear()
    assert len(stream(data, step).to_reader().read_all()) == 500
    hidden.cache_clear()
    with pytest.warns(ArrowtokWarning, match=r"step\) gave 500 rows, but now 0"):
        run(data, tmp_path / "out", [step, Tokenize(tokenizer(), padding="longest")])


def test_the_rest_is_copied_around_what_cannot_be(data, tmp_path):
    shared = {"lock": threading.Lock(), "log": sys.__stderr__, "seen": set(), "kind": Kind.A}

    def helper(batch):
        with shared["lock"]:
            return unseen(shared["seen"], batch)

    steps = [lambda batch: shared and helper(batch), Tokenize(tokenizer(), padding="longest")]
    assert run(data, tmp_path / "out", steps).rows == 500


class Kind(enum.Flag):
    A, B = 1, 2


def test_enums_and_cached_properties_are_no_change(data, tmp_path):
    class Own:
        @functools.cached_property
        def words(self):
            return {"a", "b"}

        def __call__(self, batch):
            return batch if Kind.A | Kind.B and self.words else None

    steps = [Own(), Tokenize(tokenizer(), padding="longest")]
    assert run(data, tmp_path / "out", steps, num_proc=2).rows == 500


@pytest.mark.parametrize(
    "make", [MadeOnFirstUse, lambda: lambda batch: batch[: np.random.randint(9, 20)]]
)
def test_a_shard_of_one_unit_warns(data, tmp_path, make):
    with pytest.warns(ArrowtokWarning, match=DRIFTS):
        run(data, tmp_path / "out", make(), shard=(0, 5))
