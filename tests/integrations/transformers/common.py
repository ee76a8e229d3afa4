"""Pairs of tokenizers, and a way to tell which of the two engines did the work."""

from contextlib import contextmanager
from functools import cache

import pytest
import transformers

import arrowtok
from arrowtok.engine.encoder import Encoder
from tests.support import FIXTURES, hub_folder

MODELS = {
    "bert": "google-bert/bert-base-cased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "t5": "google/flan-t5-small",
    "bart": "facebook/bart-large-cnn",
    "whisper": "openai/whisper-tiny",
}
# The two small ones in fixtures/ are for the quick tests.
EVERY_NAME = ["bpe", "wordpiece", *(pytest.param(name, marks=pytest.mark.slow) for name in MODELS)]


def folder_of(name):
    return hub_folder(MODELS[name]) if name in MODELS else FIXTURES / name


def load(auto, name, **options):
    tokenizer = auto.from_pretrained(folder_of(name), **options)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def fresh_pair(name, **options):
    """Ours and theirs."""
    return tuple(load(each.AutoTokenizer, name, **options) for each in (arrowtok, transformers))


pair = cache(fresh_pair)


@contextmanager
def engine_calls():
    """A list that gets an entry for each batch that our engine encodes."""
    calls, encode = [], Encoder.encode

    def noting(*args, **kwargs):
        result = encode(*args, **kwargs)
        calls.append(result)
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Encoder, "encode", noting)
        yield calls


def assert_same_on_our_engine(ours, theirs, *args, **options):
    with engine_calls() as calls:
        result = ours(*args, **options)
    assert calls
    assert list(result.items()) == list(theirs(*args, **options).items())
    return result
