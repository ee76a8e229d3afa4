"""Compare ids with each format's own library, on every row of some Parquet files.

python -m benchmarks.parity --data DIR [NAME...]       the usual tokenizers, or those named so
python -m benchmarks.parity --file F --tokenizer NAME
"""

import argparse
import base64
import json
import sys
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import arrowtok
from arrowtok.core.byte_alphabet import BYTE_ALPHABET
from benchmarks.encoders import Sentencepiece, Tokenizers
from benchmarks.inputs import batches, gpt2_with_patterns, split_rows, tokenizer_path
from benchmarks.speed import GPT2, UNIGRAMS
from benchmarks.vocabularies import VOCABULARIES, real_vocabulary

HUB = [
    GPT2,
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
    "answerdotai/ModernBERT-base",
    "openai/whisper-tiny",
]


def from_file(path):
    """Our tokenizer, and the oracle as a function from texts to rows of ids."""
    oracle = (Sentencepiece if path.endswith(".model") else Tokenizers)(path, "", template={})
    encode = oracle.load()
    return arrowtok.Tokenizer.from_file(path), lambda texts: oracle.rows(encode(texts))


def from_ranks(pattern, path):
    """GPT-2's vocabulary as a rank file, for a pattern in tiktoken's own dialect."""
    import tiktoken

    byte_of = {character: byte for byte, character in enumerate(BYTE_ALPHABET)}
    vocab = json.loads(Path(tokenizer_path(GPT2)).read_text("utf-8"))["model"]["vocab"]
    ranks = {bytes(map(byte_of.get, token)): id for token, id in vocab.items() if id < 50256}
    path.write_text(
        "".join(f"{base64.b64encode(t).decode()} {rank}\n" for t, rank in ranks.items())
    )
    oracle = tiktoken.Encoding("ranks", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return arrowtok.Tokenizer.from_tiktoken(path, pattern=pattern), oracle.encode_ordinary_batch


def usual(reference, scratch):
    """Names, each with a function and its arguments."""
    for name in HUB:
        yield name, from_file, tokenizer_path(name)
    for name, model in UNIGRAMS.values():
        yield f"{name}/{model}", from_file, tokenizer_path(name, model)
    for path in sorted([*reference.glob("*.tokenizer.json"), *reference.glob("*.model")]):
        yield path.name, from_file, str(path)
    patterns = json.loads((reference / "split-patterns.json").read_text("utf-8"))
    for name in VOCABULARIES:
        yield name, lambda name: from_file(real_vocabulary(name, patterns, scratch)), name
    for name, each in patterns.items():
        if name == "cl100k":
            yield f"pattern {name}", from_ranks, each["patterns"][0], scratch / "ranks.tiktoken"
        else:
            yield (
                f"pattern {name}",
                from_file,
                gpt2_with_patterns(each["patterns"], scratch / "t.json"),
            )


def checksums(rows):
    sums = [(len(row), zlib.crc32(np.ascontiguousarray(row, np.int32))) for row in rows]
    return np.array(sums, np.int64).reshape(-1, 2)


def differing_rows(tok, oracle, file, kept=None):
    """The oracle takes most of the time, so its lengths and checksums can be `kept` in a file."""
    parts = batches(file)
    if kept and kept.exists():
        theirs = np.load(kept)
    else:
        theirs = checksums(row for texts in parts for row in oracle(texts.to_pylist()))
        if kept:
            np.save(kept, theirs)
    encoded = (tok.encode_batch(texts, truncation=False, padding=False) for texts in parts)
    ours = checksums(row for batch in encoded for row in split_rows(batch["input_ids"]))
    differing = np.flatnonzero((ours != theirs).any(axis=1))
    print(
        f"  {Path(file).name}: {len(ours):,} rows, {ours[:, 0].sum():,} tokens, "
        f"{len(differing):,} rows differ {differing[:5].tolist() or ''}",
        flush=True,
    )
    return len(differing)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help="a folder with corpus/ and reference/")
    source.add_argument("--file")
    parser.add_argument("--tokenizer", default=GPT2, help="with --file")
    parser.add_argument("--keep", type=Path, help="with --data: a folder for the oracles' results")
    arguments = parser.parse_args()
    if arguments.file:
        return differing_rows(*from_file(tokenizer_path(arguments.tokenizer)), arguments.file) > 0
    differing = 0
    with TemporaryDirectory() as scratch:
        for name, load, *details in usual(arguments.data / "reference", Path(scratch)):
            if name.startswith(tuple(arguments.names) or ""):
                print(name)
                both, files = load(*details), sorted(arguments.data.glob("corpus/*.parquet"))
                for file in files:
                    stem = f"{name}-{file.stem}".replace("/", "-")
                    kept = arguments.keep and arguments.keep / f"{stem}.npy"
                    differing += differing_rows(*both, file, kept)
    return differing > 0


if __name__ == "__main__":
    sys.exit(main())
