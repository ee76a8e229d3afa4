"""Comparing whole tokenizers with tokenizers."""

import json
import string

import tokenizers

import arrowtok
from arrowtok.loaders import tokenizer_json
from tests.support import hub_folder, reference_file

HUB_TOKENIZERS = [
    "openai-community/gpt2",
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
REFERENCE_TOKENIZERS = ["char-wordlevel", "clip", "falcon", "mistral-v1.converted"]

# Our column, the option that asks for it, and the attribute of tokenizers' Encoding.
OUTPUTS = [
    ("token_type_ids", "return_token_type_ids", "type_ids"),
    ("attention_mask", "return_attention_mask", "attention_mask"),
    ("special_tokens_mask", "return_special_tokens_mask", "special_tokens_mask"),
    ("offset_mapping", "return_offsets_mapping", "offsets"),
    ("word_ids", "return_word_ids", "word_ids"),
    ("sequence_ids", "return_sequence_ids", "sequence_ids"),
]
EVERY_OUTPUT = {option: True for _, option, _ in OUTPUTS}


def tokenizer_file(name):
    if "/" in name:
        return hub_folder(name) / "tokenizer.json"
    return reference_file(f"{name}.tokenizer.json")


def ours_from(oracle):
    definition = tokenizer_json.from_json(json.loads(oracle.to_str()))
    return arrowtok.Tokenizer._from_definition(definition)


def toy_oracle():
    """Single letters between whitespace: a is 0, and ? is unknown."""
    vocab = {letter: id for id, letter in enumerate(string.ascii_lowercase + "?")}
    oracle = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocab, unk_token="?"))
    oracle.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return oracle


def ids_of(tok, texts, *pairs, **options):
    return tok.encode_batch(texts, *pairs, **options)["input_ids"].to_pylist()


def as_columns(encodings):
    columns = {"input_ids": [each.ids for each in encodings]}
    columns |= {name: [getattr(each, theirs) for each in encodings] for name, _, theirs in OUTPUTS}
    columns["offset_mapping"] = [list(map(list, row)) for row in columns["offset_mapping"]]
    return columns


def assert_same_rows(ours, theirs, texts):
    """Compare row by row, so that a failure shows one text."""
    for name, rows in ours.items():
        for text, got, expected in zip(texts, rows, theirs[name], strict=True):
            assert got == expected, (name, text[:300])
