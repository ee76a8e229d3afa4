import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok import ArrowtokError
from arrowtok.engine.counting import WordCounts
from arrowtok.models import BPE
from arrowtok.trainers import BpeTrainer
from arrowtok.trainers.unigram_seeds import best_repeats
from tests.models.random_models import word
from tests.support import FIXTURES, corpus_sample, json_of
from tests.trainers.oracle import (
    TRAINERS,
    assert_opens_with_the_same_ids,
    model_json,
    token_count,
    train_ours,
    train_theirs,
)

REVIEWS = pq.read_table(FIXTURES / "reviews.parquet")["text"].to_pylist()


def random_texts(rng, characters="aaabbcé中😀  "):
    return ["a", *(word(rng, 40, characters) for _ in range(rng.randint(1, 30)))]


def counted(counts):
    return WordCounts(pa.array(list(counts), pa.large_string()), np.array(list(counts.values())))


def options_for(kind, **options):
    unknown = {"unk_token": "<unk>"} if kind == "Unigram" else {}
    return {"special_tokens": ["<unk>"], **unknown, **options}


@pytest.mark.slow
def test_bpe_gives_the_oracles_vocabulary_and_merges():
    for seed in range(150):
        rng = random.Random(seed)
        texts = random_texts(rng)
        options = {
            "vocab_size": rng.choice([14, 30, 1000]),
            "min_frequency": rng.choice([0, 2, 5]),
            "special_tokens": rng.choices(["<unk>", "ab", "a", "<s>"], k=rng.randint(0, 4)),
            "initial_alphabet": rng.choice([[], ["xy", "", "b"]]),
        }
        longest = rng.choice([None, 2, 3, 5])
        ours = train_ours("BPE", texts, max_token_length=longest, **options)
        # The oracle's limit is off by one.
        theirs = train_theirs("BPE", texts, max_token_length=longest and longest + 1, **options)
        assert json_of(ours.model) == model_json(theirs), seed
        assert ours.get_vocab() == theirs.get_vocab()


def test_word_level_gives_the_oracles_vocabulary():
    for seed in range(60):
        rng = random.Random(seed)
        texts = random_texts(rng, "abé中  ")
        options = options_for(
            "WordLevel", vocab_size=rng.choice([1, 9, 1000]), min_frequency=rng.choice([0, 2, 5])
        )
        ours = train_ours("WordLevel", texts, **options)
        assert json_of(ours.model) == model_json(train_theirs("WordLevel", texts, **options))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "split"), [("BPE", "ByteLevel"), ("WordLevel", "Whitespace")])
def test_real_text_gives_the_oracles_model(kind, split):
    texts = corpus_sample("english", 100) + corpus_sample("multilingual", 100)
    ours = train_ours(kind, texts, split, vocab_size=4000)
    assert json_of(ours.model) == model_json(train_theirs(kind, texts, split, vocab_size=4000))


@pytest.mark.slow
@pytest.mark.parametrize(("corpus", "size"), [("english", 2500), ("multilingual", 4000)])
@pytest.mark.parametrize(("kind", "split"), [("WordPiece", "Whitespace"), ("Unigram", "Metaspace")])
def test_held_out_text_takes_no_more_tokens_than_the_oracles(kind, split, corpus, size):
    texts = [text[:1000] for text in corpus_sample(corpus, 200)]
    seen, held_out, options = texts[:150], texts[150:], options_for(kind, vocab_size=size)
    ours, theirs = (train(kind, seen, split, **options) for train in (train_ours, train_theirs))
    assert len(ours) == size
    assert token_count(ours, held_out) <= 1.01 * token_count(theirs, held_out)


@pytest.mark.parametrize("kind", TRAINERS)
def test_a_trained_file_opens_in_the_oracle(kind, tmp_path):
    trained = train_ours(kind, REVIEWS, "Metaspace", **options_for(kind, vocab_size=150))
    assert len(trained) == 150
    assert_opens_with_the_same_ids(trained, tmp_path, [*REVIEWS[:50], "zzzzzzz 中 <unk>"])


@pytest.mark.parametrize("kind", TRAINERS)
def test_the_file_is_the_same_at_any_thread_count_and_row_order(kind, tmp_path):
    files = set()
    for threads in (1, 2, 5):
        arrowtok.configure(num_threads=threads)
        texts = random.Random(threads).sample(REVIEWS, len(REVIEWS))
        train_ours(kind, texts, vocab_size=150).save_pretrained(tmp_path)
        files.add((tmp_path / "tokenizer.json").read_bytes())
    assert len(files) == 1


def test_word_piece_breaks_ties_the_same_way_every_time():
    runs = [train_ours("WordPiece", ["bat cat hat bit cot hut"], vocab_size=18) for _ in range(8)]
    alphabet = (*"abchiotu", "##a", "##i", "##o", "##t", "##u")
    assert {tuple(run.get_vocab()) for run in runs} == {
        (*alphabet, "##at", "bi", "bat", "co", "cat")
    }


def test_the_merges_of_a_known_example():
    text = "low low low lower lowest newer newer wider"
    trained = train_ours("BPE", [text], vocab_size=16, special_tokens=["<unk>"])
    assert list(map("+".join, trained.model.merges)) == ["l+o", "lo+w", "e+r", "e+w", "n+ew"]


def test_counts_are_64_bits_wide():
    words = counted({"on": 3_000_000_000, "up": 7})
    assert BpeTrainer(vocab_size=5)._learn(words, BPE(), []).merges == (("o", "n"),)


@pytest.mark.slow
def test_with_a_prefix_and_suffix_every_word_ends_as_one_token(tmp_path):
    for seed in range(40):
        rng = random.Random(seed)
        texts = random_texts(rng, "aab中  ")
        affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
        trained = train_ours("BPE", texts, vocab_size=10**9, **affixes)
        words = " ".join(texts).split()
        assert trained.tokenize(" ".join(words)) == [each + "</w>" for each in words]
    assert_opens_with_the_same_ids(trained, tmp_path, texts)


def test_text_that_holds_the_prefix_trains_to_a_valid_file(tmp_path):
    for seed in range(20):
        texts = random_texts(random.Random(seed), "###a ")
        trained = train_ours("BPE", texts, vocab_size=60, continuing_subword_prefix="##")
        assert len(set(trained.model.merges)) == len(trained.model.merges)
        assert_opens_with_the_same_ids(trained, tmp_path, texts)


def test_limit_alphabet_joins_the_neighbours_of_what_it_drops():
    options = {"vocab_size": 10, "limit_alphabet": 3, "initial_alphabet": ["z"]}
    ours = train_ours("BPE", ["axb axb ab a"], **options)
    assert list(ours.get_vocab()) == ["a", "b", "z", "ab"]
    assert json_of(ours.model) == model_json(train_theirs("BPE", ["axb axb ab a"], **options))


@pytest.mark.parametrize("longest", [1, 2, 4])
def test_the_longest_token_is_as_long_as_allowed(longest):
    texts = ["abcd abcd abcde abcdf abcdef"]
    bpe = train_ours("BPE", texts, max_token_length=longest)
    unigram = train_ours("Unigram", texts, max_piece_length=longest)
    assert max(map(len, bpe.get_vocab())) == max(map(len, unigram.get_vocab())) == longest


def test_a_special_token_that_is_also_a_word_leaves_no_hole():
    trained = train_ours("WordLevel", ["b a a <s> <s> <s>"], special_tokens=["<s>"])
    assert trained.get_vocab() == {"<s>": 0, "a": 1, "b": 2}


def test_unigram_puts_special_tokens_first_and_keeps_every_character():
    options = {"special_tokens": ["<s>", "ab"], "unk_token": "<unk>", "initial_alphabet": ["z"]}
    model = train_ours("Unigram", ["abc abd cab"] * 5, vocab_size=8, **options).model
    assert model.vocab[:3] == (("<unk>", 0.0), ("<s>", 0.0), ("ab", 0.0))
    assert model.unk_id == 0
    assert sorted(token for token, _ in model.vocab[3:]) == list("abcdz")
    scores = [score for _, score in model.vocab]
    assert scores == sorted(scores, reverse=True)


def test_unigram_seeds_are_the_repeats_that_branch():
    for seed in range(50):
        rng = random.Random(seed)
        words = sorted(set(" ".join(random_texts(rng)).split()))
        sequels = {}
        for number, text in enumerate(words):
            for start in range(len(text)):
                for end in range(start + 2, min(start + 4, len(text)) + 1):
                    sequels.setdefault(text[start:end], Counter())[
                        text[end : end + 1] or number
                    ] += 1
        expected = {
            text: after.total() * len(text)
            for text, after in sequels.items()
            if after.total() > 1 and (len(after) > 1 or len(text) == 4)
        }
        repeats, merits = best_repeats(counted(dict.fromkeys(words, 1)), 4, 10**6)
        assert dict(zip(repeats.to_pylist(), merits.tolist(), strict=True)) == expected


@pytest.mark.parametrize("kind", ["BPE", "Unigram"])
def test_one_very_long_word(kind):
    text = "é中ab" * 50_000
    assert token_count(train_ours(kind, [text], vocab_size=12), [text]) <= 50_000


@pytest.mark.parametrize("kind", TRAINERS)
def test_a_size_that_cannot_be_met_is_an_error(kind):
    with pytest.raises(ArrowtokError, match="vocab_size is 1, but the special tokens alone need 2"):
        train_ours(kind, ["abc"], vocab_size=1, special_tokens=["<s>", "</s>"])
    if kind != "WordLevel":
        with pytest.raises(ArrowtokError, match=r"vocab_size is 3, but .* alone need \d entries"):
            train_ours(kind, ["abc"], vocab_size=3, special_tokens=["<s>"])


@pytest.mark.parametrize("kind", TRAINERS)
@pytest.mark.parametrize("texts", [[], ["", " ", None]])
def test_an_empty_corpus_is_an_error(kind, texts):
    with pytest.raises(ArrowtokError, match=f"no words to train on: {len(texts)} rows"):
        train_ours(kind, texts)
