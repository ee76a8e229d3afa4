"""Training the same tokenizer here and in tokenizers."""

import json

import pyarrow.compute as pc
import tokenizers

from arrowtok import trainers
from arrowtok.tokenizer import as_tokenizer

TRAINERS = {
    "BPE": "BpeTrainer",
    "WordPiece": "WordPieceTrainer",
    "WordLevel": "WordLevelTrainer",
    "Unigram": "UnigramTrainer",
}


def untrained(kind, pre_tokenizer="WhitespaceSplit"):
    """A tokenizer of the oracle's, whose unknown token is "<unk>"."""
    options = {} if kind == "Unigram" else {"unk_token": "<unk>"}
    oracle = tokenizers.Tokenizer(getattr(tokenizers.models, kind)(**options))
    oracle.pre_tokenizer = getattr(tokenizers.pre_tokenizers, pre_tokenizer)()
    return oracle


def train_ours(kind, texts, pre_tokenizer="WhitespaceSplit", **options):
    trainer = getattr(trainers, TRAINERS[kind])(show_progress=False, **options)
    return as_tokenizer(untrained(kind, pre_tokenizer)).train(texts, trainer)


def train_theirs(kind, texts, pre_tokenizer="WhitespaceSplit", **options):
    oracle = untrained(kind, pre_tokenizer)
    trainer = getattr(tokenizers.trainers, TRAINERS[kind])(show_progress=False, **options)
    oracle.train_from_iterator(texts, trainer)
    return oracle


def model_json(oracle):
    return json.loads(oracle.to_str())["model"]


def token_count(tokenizer, texts):
    ids = as_tokenizer(tokenizer).encode_batch(texts, add_special_tokens=False)["input_ids"]
    return pc.sum(pc.list_value_length(ids)).as_py()


def assert_opens_with_the_same_ids(tokenizer, folder, texts):
    tokenizer.save_pretrained(folder)
    oracle = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    expected = [encoding.ids for encoding in oracle.encode_batch(texts)]
    assert tokenizer.encode_batch(texts)["input_ids"].to_pylist() == expected
    assert tokenizer.get_vocab() == oracle.get_vocab()
