"""Train each kind of model here and in tokenizers, on one Parquet file, and compare the results.

    python scripts/compare_trainers.py corpus.parquet [--models BPE Unigram]

BPE and WordLevel must be identical. WordPiece and Unigram must be within 1% of the oracle's bytes
per token on the held-out rows, every twentieth. Each file must give the same ids in tokenizers.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tokenizers

import arrowtok

HELD_OUT_EVERY = 20
# For each model, its trainer and its pre-tokenizer.
SETUPS = {
    "BPE": ("BpeTrainer", "ByteLevel"),
    "WordLevel": ("WordLevelTrainer", "Whitespace"),
    "WordPiece": ("WordPieceTrainer", "BertPreTokenizer"),
    "Unigram": ("UnigramTrainer", "Metaspace"),
}
EXACT = ("BPE", "WordLevel")


def batches(args: argparse.Namespace, *, held_out: bool | None) -> Iterator[pa.Array]:
    """The rows that are held out, those that are not, or all."""
    file = pq.ParquetFile(args.input, pre_buffer=False)
    for batch in islice(file.iter_batches(1000, columns=[args.column]), args.thousands):
        kept = [held_out in (None, row % HELD_OUT_EVERY == 0) for row in range(len(batch))]
        yield batch.column(0).filter(kept).drop_null()


def setup(library: Any, kind: str, vocab_size: int) -> tuple[Any, Any]:
    trainer, pre_tokenizer = SETUPS[kind]
    unknown = {"unk_token": "<unk>"}
    in_model, in_trainer = ({}, unknown) if kind == "Unigram" else (unknown, {})
    tokenizer = library.Tokenizer(getattr(library.models, kind)(**in_model))
    tokenizer.pre_tokenizer = getattr(library.pre_tokenizers, pre_tokenizer)()
    return tokenizer, getattr(library.trainers, trainer)(
        vocab_size=vocab_size, special_tokens=["<unk>"], show_progress=False, **in_trainer
    )


def train_both(args: argparse.Namespace, kind: str, folder: Path) -> None:
    held_out = None if kind in EXACT else False
    ours, trainer = setup(arrowtok, kind, args.vocab_size)
    ours.train(batches(args, held_out=held_out), trainer).save_pretrained(folder)
    theirs, trainer = setup(tokenizers, kind, args.vocab_size)
    texts = (batch.to_pylist() for batch in batches(args, held_out=held_out))
    theirs.train_from_iterator(texts, trainer)
    theirs.save(str(folder / "theirs.json"))


def compare(args: argparse.Namespace, kind: str, folder: Path) -> bool:
    files = folder / "tokenizer.json", folder / "theirs.json"
    texts = [text for batch in batches(args, held_out=True) for text in batch.to_pylist()]
    oracles = (tokenizers.Tokenizer.from_file(str(file)) for file in files)
    ours, theirs = ([row.ids for row in each.encode_batch_fast(texts)] for each in oracles)
    encoded = arrowtok.Tokenizer.from_file(files[0]).encode_batch(texts)
    opens = encoded["input_ids"].to_pylist() == ours
    if kind in EXACT:
        models = [json.loads(file.read_bytes())["model"] for file in files]
        holds = models[0] == models[1]
        finding = "identical" if holds else "DIFFERENT"
    else:
        size = sum(len(text.encode()) for text in texts)
        our_rate, their_rate = (size / sum(map(len, ids)) for ids in (ours, theirs))
        holds = our_rate >= 0.99 * their_rate
        finding = f"{our_rate:.3f} bytes per token against {their_rate:.3f}"
    print(f"{kind}: {finding}; {'the same' if opens else 'OTHER'} ids in tokenizers", flush=True)
    return holds and opens


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("input", type=Path)
    parser.add_argument("--column", default="text")
    parser.add_argument("--models", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--vocab-size", type=int, default=32_000)
    parser.add_argument("--thousands", type=int, help="use only this many thousand rows")
    args, results = parser.parse_args(), []
    for kind in args.models:
        with TemporaryDirectory() as scratch:
            train_both(args, kind, Path(scratch))
            results.append(compare(args, kind, Path(scratch)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
