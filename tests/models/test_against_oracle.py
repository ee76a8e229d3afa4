import json
import random

import pytest
import tokenizers

from arrowtok import models
from tests.models.random_models import (
    assert_same_tokens,
    oracle_model,
    random_bpe,
    random_unigram,
    random_word_level,
    random_word_piece,
    word,
)
from tests.support import CORPORA, corpus_sample, hub_folder, reference_file


@pytest.mark.slow
@pytest.mark.parametrize("draw", [random_word_level, random_word_piece, random_bpe, random_unigram])
def test_random_models_give_the_oracles_ids_and_ranges(draw):
    for seed in range(250):
        rng = random.Random(seed)
        description = draw(rng)
        words = [word(rng, longest) for longest in [2, 4, 9] * 15 + [70, 300]]
        words += [word(rng, 40, "ab") for _ in range(5)]
        assert_same_tokens(models.from_json(description), oracle_model(description), words)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "openai-community/gpt2",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "google-bert/bert-base-multilingual-cased",
        "google-t5/t5-small",
        "FacebookAI/xlm-roberta-base",
        "clip.tokenizer.json",
        "mistral-v1.converted.tokenizer.json",
        "char-wordlevel.tokenizer.json",
    ],
)
def test_real_vocabularies_give_the_oracles_ids_and_ranges(name):
    path = hub_folder(name) / "tokenizer.json" if "/" in name else reference_file(name)
    oracle = tokenizers.Tokenizer.from_file(str(path))
    texts = [text[:1500] for corpus in CORPORA for text in corpus_sample(corpus, 40)]
    texts.append("\x04a\x06 \U000f0000 😀 <unk> zzzzzzz 00000000")
    if oracle.normalizer:
        texts = list(map(oracle.normalizer.normalize_str, texts))
    if oracle.pre_tokenizer:
        texts = [each for text in texts for each, _ in oracle.pre_tokenizer.pre_tokenize_str(text)]
    model = models.from_json(json.loads(path.read_bytes())["model"])
    assert_same_tokens(model, oracle.model, sorted(set(texts)))
