"""Unigram from tokenizer.json, cut inside its words, beside tokenizers."""

import random

import pytest
import tokenizers
from tokenizers import models, normalizers
from tokenizers import pre_tokenizers as pre

import arrowtok
from arrowtok.core.cuts import Kind
from arrowtok.engine.drafts import DraftRoute
from arrowtok.engine.engine import Detail
from arrowtok.engine.table import SpanTable
from tests.core.sentencepiece import protos
from tests.parity import ids_of, ours_from
from tests.support import hub_folder

SCRIPTS = ["aab", "11.", "é", "中"]
TEXT = [*protos.TEXT, *"aaa111...", "<unk>", "\u00a0", "\r\n", "—", "—"]


def random_oracle(draw):
    """As in SentencePiece's vocabularies, most tokens keep to one script."""
    tokens = {"▁"} | {each for each in "ab1.é中" if draw.random() < 0.85}
    for _ in range(draw.randrange(30)):
        letters = "".join(SCRIPTS) if draw.random() < 0.03 else draw.choice(SCRIPTS)
        tokens.add(draw.choice(["", "▁"]) + "".join(draw.choices(letters, k=draw.randint(1, 3))))
    unit = draw.choice([1, 0.1, 1.7, 3000.3])
    vocab = [("<unk>", 0.0), *((token, -unit * draw.randrange(1, 9)) for token in sorted(tokens))]
    oracle = tokenizers.Tokenizer(models.Unigram(vocab, 0))
    splitters = pre.Metaspace(), pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace()])
    oracle.pre_tokenizer = draw.choice(splitters)
    rules = normalizers.Precompiled(protos.charsmap(draw.randint(1, 3)))
    squeeze = normalizers.Replace(tokenizers.Regex(" {2,}"), " ")
    trimming = normalizers.Sequence([rules, normalizers.Strip(left=False), squeeze])
    oracle.normalizer = draw.choice([None, normalizers.NFKC(), rules, trimming])
    oracle.add_special_tokens(["<unk>", "<s>"])
    return tokenizers.Tokenizer.from_str(oracle.to_str())


def route_of(tok):
    return tok._encoder._engine.route(Detail.IDS, False)


@pytest.mark.slow
def test_random_vocabularies(monkeypatch):
    monkeypatch.setattr("arrowtok.engine.engine.chunk_bytes", lambda: 300)
    drafting = 0
    for seed in range(200):
        draw = random.Random(seed)
        oracle = random_oracle(draw)
        tok = ours_from(oracle)
        runs = [each * draw.choice([1, 1, 1, 3, 7]) for each in TEXT * 2]
        texts = ["".join(draw.choices(runs, k=draw.choice([0, 1, 3, 30, 600]))) for _ in range(20)]
        expected = [each.ids for each in oracle.encode_batch(texts)]
        arrowtok.configure(cache_bytes=draw.choice([0, 4000, 1 << 20, 1 << 20]))
        assert ids_of(tok, texts) == expected, seed
        for side, part in (("right", slice(5)), ("left", slice(-5, None))):
            cut = ids_of(tok, texts, max_length=5, truncation_side=side)
            assert cut == [row[part] for row in expected], seed
        drafting += isinstance(route_of(tok), DraftRoute)
    assert drafting > 100


def test_ties_follow_the_score_of_the_whole_word():
    vocab = [("<unk>", 0.0), ("▁", -1.1), (".", -5.9), ("z", -3.3), ("zz", -4.7)]
    oracle = tokenizers.Tokenizer(models.Unigram(vocab, 0))
    oracle.pre_tokenizer = pre.Metaspace()
    oracle.add_special_tokens(["<unk>"])
    texts = [f"{'.' * count}zzzzz" for count in (*range(200), 40_000)]
    expected = [each.ids for each in oracle.encode_batch(texts)]
    assert len({tuple(row[-3:]) for row in expected}) > 1
    tok = ours_from(oracle)
    assert isinstance(route_of(tok), DraftRoute)
    assert ids_of(tok, texts) == expected
    assert ids_of(tok, [" ".join(texts)]) == [[id for row in expected for id in row]]


def test_texts_that_cannot_be_settled_fill_no_second_cache(monkeypatch):
    vocab = [("<unk>", 0.0), ("▁", -1.0), ("a", -2.0), (".", -2.0)]
    oracle = tokenizers.Tokenizer(models.Unigram(vocab, 0))
    oracle.normalizer, oracle.pre_tokenizer = normalizers.NFKC(), pre.Metaspace()
    oracle.add_special_tokens(["<unk>"])
    budgets, storage = {}, SpanTable.storage

    def noting(table, budget):
        budgets[table] = budget
        return storage(table, budget)

    monkeypatch.setattr(SpanTable, "storage", noting)
    arrowtok.configure(cache_bytes=1 << 20)
    text = "a a. aa \uff1cunk>"
    assert ids_of(ours_from(oracle), [text]) == [oracle.encode(text).ids]
    assert 0 < sum(budgets.values()) <= 1 << 20


@pytest.mark.slow
@pytest.mark.parametrize("name", ["google-t5/t5-small", "FacebookAI/xlm-roberta-base"])
def test_a_special_token_that_reaches_the_model_is_not_cut(name):
    oracle = tokenizers.Tokenizer.from_file(str(hub_folder(name) / "tokenizer.json"))
    tok = ours_from(oracle)
    safe = route_of(tok).drafts.scanner.cuts.safe
    assert safe[Kind.LETTER, Kind.PUNCTUATION]
    assert safe[Kind.PUNCTUATION, Kind.LETTER]
    texts = ["a\uff1c/s>b", "(<\uff55nk>😀", "<pa\x01d>", "a </s> <b> <", "<unk><unk>"]
    for split in (False, True):
        oracle.encode_special_tokens = split
        for text in texts:
            assert ids_of(tok, [text], split_special_tokens=split) == [oracle.encode(text).ids]
