"""Whole jobs: `dataset.map`, Parquet to Parquet, packing and training."""

import shutil
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.encoders import FIRST_TEXT
from benchmarks.harness import FLOOR, Contender
from benchmarks.inputs import split_rows, tokenizer_path

BLOCK = 1024


@dataclass
class Job(Contender):
    tokenizer: str
    file: str
    scratch: Path
    num_proc: int | None = None
    options: dict = field(default_factory=dict)

    @property
    def name(self):
        return self.title + (f", num_proc={self.num_proc}" if self.num_proc else "")

    def fresh(self):
        self.output = self.scratch / f"{type(self).__name__}-{self.num_proc}"
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        self.tok = self.load()

    def load(self):
        import arrowtok

        tok = arrowtok.Tokenizer.from_pretrained(self.tokenizer)
        tok.encode_batch([FIRST_TEXT])
        return tok


class Mapped(Job):
    """The dataset is memory-mapped, and results go to cache files, as after `load_dataset`."""

    def prepare(self):
        import datasets

        datasets.disable_progress_bars()
        self.dataset = datasets.Dataset.from_parquet(self.file, cache_dir=self.scratch / "datasets")

    def map(self, dataset, function, name):
        cache, columns = str(self.output / f"{name}.arrow"), dataset.column_names
        options = {"remove_columns": columns, "num_proc": self.num_proc, "cache_file_name": cache}
        return dataset.map(function, batched=True, **options)

    def rows(self, dataset):
        return split_rows(dataset.data["input_ids"])


class ArrowtokMap(Mapped):
    title = "arrowtok"

    def run(self):
        import arrowtok

        yield self.map(self.dataset, arrowtok.Tokenize(self.tok, **self.options), "tokens")


class MapFloor(Mapped):
    """`map` with a function that hands over ready-made columns."""

    title = FLOOR

    def prepare(self):
        import arrowtok

        super().prepare()
        step = arrowtok.Tokenize(self.load(), **self.options)
        self.tokens = step(self.dataset.data.table).drop_columns(self.dataset.column_names)
        self.tokens = self.tokens.combine_chunks()

    def run(self):
        def ready_made(batch, rows):
            return self.tokens.slice(rows[0], len(rows))

        cache = {"cache_file_name": str(self.output / "tokens.arrow"), "new_fingerprint": "floor"}
        yield self.dataset.map(ready_made, batched=True, with_indices=True, **cache)


class TransformersMap(Mapped):
    title, is_slow = "transformers", True

    def load(self):
        import transformers

        transformers.logging.set_verbosity_error()
        return transformers.AutoTokenizer.from_pretrained(self.tokenizer)

    def run(self):
        tok, options = self.tok, {"return_token_type_ids": False, **self.options}
        yield self.map(self.dataset, lambda batch: tok(batch["text"], **options), "tokens")


class ArrowtokGrouping(Mapped):
    title = "arrowtok"

    def run(self):
        import arrowtok

        pack = arrowtok.Pack(BLOCK, remainder="drop", return_labels=True)
        tokens = self.map(self.dataset, arrowtok.Tokenize(self.tok), "tokens")
        yield self.map(tokens, pack, "blocks")


class TransformersGrouping(TransformersMap):
    def run(self):
        yield self.map(next(super().run()), _blocks, "blocks")


def _blocks(batch):
    """What transformers' language-modelling examples call `group_texts`."""
    blocks = {}
    for name, rows in batch.items():
        flat = list(chain.from_iterable(rows))
        blocks[name] = [flat[at : at + BLOCK] for at in range(0, len(flat) - BLOCK + 1, BLOCK)]
    return blocks | {"labels": list(blocks["input_ids"])}


class ParquetJob(Job):
    def rows(self, _):
        for part in sorted(self.output.glob("*.parquet")):
            yield from split_rows(pq.read_table(part, columns=["input_ids"])["input_ids"])

    def note(self):
        size = sum(part.stat().st_size for part in self.output.glob("*.parquet"))
        return f"writes {size / 1e6:.1f} MB"


class ArrowtokRun(ParquetJob):
    title = "arrowtok"

    def steps(self):
        import arrowtok

        return [arrowtok.Tokenize(self.tok)]

    def run(self):
        import arrowtok

        options = {"num_proc": self.num_proc, "remove_columns": ["text"]}
        yield arrowtok.run(self.file, self.output, self.steps(), **options)


class ArrowtokPackedRun(ArrowtokRun):
    @property
    def title(self):
        return f"arrowtok with Pack({self.options['strategy']})"

    def fresh(self):
        self.scratch = self.scratch.with_name(self.options["strategy"])
        self.scratch.mkdir(exist_ok=True)
        super().fresh()

    def steps(self):
        import arrowtok

        return [*super().steps(), arrowtok.Pack(4096, **self.options)]


class GigatokenScript(ParquetJob):
    title = "pyarrow and gigatoken"

    def load(self):
        import gigatoken

        return gigatoken.Tokenizer(tokenizer_path(self.tokenizer))

    def run(self):
        import awkward

        writer = None
        for batch in pq.ParquetFile(self.file).iter_batches(1024):
            tokens = self.tok.encode_batch(
                awkward.from_arrow(batch["text"].cast(pa.large_string()))
            )
            ids = np.asarray(awkward.flatten(tokens)).view(np.int32)
            bounds = np.append(0, np.asarray(awkward.num(tokens)).cumsum()).astype(np.int32)
            columns = {"input_ids": ids, "attention_mask": np.ones(len(ids), np.int8)}
            batch = batch.drop_columns("text")
            for name, values in columns.items():
                batch = batch.append_column(name, pa.ListArray.from_arrays(bounds, values))
            writer = writer or pq.ParquetWriter(self.output / "tokens.parquet", batch.schema)
            writer.write_batch(batch)
        writer.close()
        yield


class ReadingAndWriting(ArrowtokRun):
    """The floor under a job: the same reading and writing, with the token columns ready made."""

    title = FLOOR

    def prepare(self):
        import arrowtok

        self.tokens = arrowtok.Tokenize(self.load())(pq.read_table(self.file)).combine_chunks()
        self.numbers = self.tokens["id"].to_numpy()

    def steps(self):
        _READY[:] = [self.tokens.drop_columns("text"), {id: n for n, id in enumerate(self.numbers)}]
        return [_ready_made]

    def run(self):
        import arrowtok

        yield arrowtok.run(self.file, self.output, self.steps(), num_proc=self.num_proc)


_READY = []


def _ready_made(batch):
    tokens, rows = globals()["_READY"]  # By a string, so that the job does not hash the table.
    first = rows[batch["id"][0].as_py()] if len(batch) else 0
    return tokens.slice(first, len(batch))


@dataclass
class ArrowtokTraining(Contender):
    model: str
    file: str
    name = "arrowtok"

    def run(self):
        from arrowtok import Tokenizer, models, pre_tokenizers, trainers

        tok, trainer = _untrained(self.model, Tokenizer, models, pre_tokenizers, trainers)
        self.size = len(tok.train(self.file, trainer))
        yield []

    def note(self):
        return f"{self.size:,} entries"


class TokenizersTraining(ArrowtokTraining):
    name, is_slow = "tokenizers 0.23", True

    def run(self):
        from tokenizers import Tokenizer, models, pre_tokenizers, trainers

        tok, trainer = _untrained(self.model, Tokenizer, models, pre_tokenizers, trainers)
        rows = pq.ParquetFile(self.file).iter_batches(1000, columns=["text"])
        tok.train_from_iterator((batch["text"].to_pylist() for batch in rows), trainer)
        self.size = tok.get_vocab_size()
        yield []


def _untrained(model, tokenizer, models, pre_tokenizers, trainers):
    kind, trainer, splitter = {
        "bpe": (models.BPE, trainers.BpeTrainer, pre_tokenizers.ByteLevel),
        "wordpiece": (models.WordPiece, trainers.WordPieceTrainer, pre_tokenizers.BertPreTokenizer),
        "unigram": (models.Unigram, trainers.UnigramTrainer, pre_tokenizers.Metaspace),
    }[model]
    tok = tokenizer(kind())
    tok.pre_tokenizer = splitter()
    return tok, trainer(vocab_size=32_000, show_progress=False)
