"""What this folder's tests share."""

import json
from functools import cache
from pathlib import Path

import transformers

from arrowtok import Tokenizer
from tests.support import FIXTURES, hub_folder

TEXTS = [
    "The kettle works, and it's quiet!",
    "",
    "  Müsli für 2 Personen: 3,50 € ",
    "短い文です。 Then a much longer sentence that goes on, and on, and on for quite a while.",
    "line one\nline two <|endoftext|> [MASK] <mask> </s>",
]


def folder_of(name):
    return hub_folder(name) if "/" in name else FIXTURES / name


@cache
def _loaded(name):
    return Tokenizer.from_pretrained(folder_of(name))._snapshot


def ours(name):
    """A tokenizer that a test may change."""
    tok = Tokenizer.__new__(Tokenizer)
    tok.__setstate__(_loaded(name))
    return tok


@cache
def theirs(name):
    """Shared between tests, so not to be changed."""
    return auto(folder_of(name))


def auto(folder, **options):
    config = Path(folder, "config.json")
    # AutoTokenizer would take BERT's class for DistilBERT, and add type ids that the model lacks.
    if config.exists() and json.loads(config.read_bytes()).get("model_type") == "distilbert":
        return transformers.DistilBertTokenizer.from_pretrained(folder, **options)
    return transformers.AutoTokenizer.from_pretrained(folder, **options)


def ids(tok, texts=TEXTS, pairs=None, **options):
    return tok.encode_batch(texts, pairs, **options)["input_ids"].to_pylist()
