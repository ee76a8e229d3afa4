"""Small tokenizers and data for the tests of steps."""

import string
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import tokenizers
import transformers

import arrowtok
from arrowtok.tokenizer import as_tokenizer
from tests.support import FIXTURES

PAD, UNK, BOS, EOS = range(4)
TOKENS = ["<pad>", "<unk>", "<s>", "</s>", *string.ascii_lowercase]

# The default of transformers 5. Version 4 adds type ids.
INPUT_NAMES = ["input_ids", "attention_mask"]


def toy_oracle(tokens=TOKENS, template=None, **special):
    """A vocabulary of single letters, split on whitespace, as a transformers tokenizer."""
    vocabulary = {token: id for id, token in enumerate(tokens)}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    if template:
        backend.post_processor = tokenizers.processors.TemplateProcessing(
            single=template, special_tokens=[("<s>", BOS), ("</s>", EOS)]
        )
    special = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"} | special
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, **{"model_input_names": INPUT_NAMES} | special
    )


@cache
def toy():
    return as_tokenizer(toy_oracle())


def ids(letters):
    """The toy's ids, with "_" for padding, "$" for EOS and "-" for an ignored label."""
    known = {"_": PAD, "^": BOS, "$": EOS, "-": -100}
    return [known[each] if each in known else TOKENS.index(each) for each in letters]


def rows(text):
    return [ids(letters) for letters in text.split()]


def texts(*values, **more):
    return pa.record_batch({"text": pa.array(values, pa.string()), **more})


@cache
def fixture(name):
    return arrowtok.Tokenizer.from_pretrained(FIXTURES / name)


def new_oracle(name):
    oracle = transformers.PreTrainedTokenizerFast.from_pretrained(FIXTURES / name)
    oracle.model_input_names = oracle.init_kwargs.get("model_input_names", INPUT_NAMES)
    return oracle


fixture_oracle = cache(new_oracle)


@cache
def reviews():
    return pq.read_table(FIXTURES / "reviews.parquet").slice(0, 60)


def tiny_model(oracle):
    config = transformers.LlamaConfig(
        vocab_size=len(oracle),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    return transformers.LlamaForCausalLM(config)
