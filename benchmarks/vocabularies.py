"""Today's large vocabularies, each as a tokenizer.json, which every peer reads.

Llama 3's is on the Hub. The others are in their makers' packages, which need none of their own
dependencies for this: `pip install --no-deps dashscope llama-models mistral-common`.
"""

from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import arrowtok
from arrowtok import normalizers
from benchmarks.inputs import tokenizer_path

LLAMA_3 = "HuggingFaceTB/SmolLM3-3B"
VOCABULARIES = ("llama3", "qwen", "tekken", "llama4")


def packaged(package, name):
    return Path(distribution(package).locate_file(name))


def real_vocabulary(name, patterns, scratch):
    """The path of one's tokenizer.json. `patterns` has each family's pattern."""
    if name == "llama3":
        return tokenizer_path(LLAMA_3)
    if not (path := scratch / name / "tokenizer.json").exists():
        _load(name, patterns).save_pretrained(path.parent)
    return str(path)


def _load(name, patterns):
    if name == "tekken":
        file = packaged("mistral-common", "mistral_common/data/tekken_240911.json")
        return arrowtok.Tokenizer.from_file(file)
    if name == "llama4":
        file = packaged("llama-models", "llama_models/llama4/tokenizer.model")
        return arrowtok.Tokenizer.from_tiktoken(file, pattern=patterns["o200k"]["patterns"][0])
    file = packaged("dashscope", "dashscope/resources/qwen.tiktoken")
    tok = arrowtok.Tokenizer.from_tiktoken(file, pattern=patterns["qwen2"]["patterns"][0])
    # As in the tokenizer.json of Qwen's models.
    model = replace(tok.model, ignore_merges=False)
    return arrowtok.Tokenizer(
        model, normalizer=normalizers.NFC(), pre_tokenizer=tok.pre_tokenizer, decoder=tok.decoder
    )
