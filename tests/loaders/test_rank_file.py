import json
import random
from base64 import b64encode

import pytest
import tiktoken

from arrowtok import ArrowtokError, Tokenizer
from arrowtok.core.byte_alphabet import BYTE_OF
from tests.support import CORPORA, corpus_sample, hub_folder
from tests.tokenizer.common import TEXTS, auto, ids

BYTES = {bytes([byte]): byte for byte in range(256)}
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)


def rank_text(ranks):
    return "".join(f"{b64encode(token).decode()} {rank}\n" for token, rank in ranks.items())


def both(tmp_path, ranks, pattern, special):
    (path := tmp_path / "ranks.tiktoken").write_text(rank_text(ranks))
    oracle = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    return Tokenizer.from_tiktoken(path, pattern=pattern, special_tokens=special), oracle


@pytest.mark.slow
def test_real_ranks(tmp_path):
    vocabulary = json.loads((hub_folder("openai-community/gpt2") / "vocab.json").read_bytes())
    del vocabulary["<|endoftext|>"]
    ranks = {bytes(map(BYTE_OF.get, token)): id for token, id in vocabulary.items()}
    tok, oracle = both(tmp_path, ranks, CL100K, {"<|endoftext|>": 50257, "<|fim|>": 50300})
    texts = [
        *TEXTS,
        "1234567<|fim|>x \n ",
        *(t for name in CORPORA for t in corpus_sample(name, 30)),
    ]
    expected = [oracle.encode(text, allowed_special="all") for text in texts]
    assert ids(tok, texts) == expected
    assert ids(tok, texts, split_special_tokens=True) == list(map(oracle.encode_ordinary, texts))
    assert tok.batch_decode(expected) == texts
    assert tok.eos_token_id == oracle.eot_token


@pytest.mark.slow
def test_ranks_in_any_order_with_many_ways_to_one_token(tmp_path):
    rng = random.Random(0)

    def word(longest):
        return "".join(rng.choices("aab", k=rng.randint(2, longest)))

    for _ in range(60):
        tokens = sorted({*BYTES, *(word(6).encode() for _ in range(rng.randint(3, 60)))})
        rng.shuffle(tokens)
        tok, oracle = both(tmp_path, {t: 2 * n for n, t in enumerate(tokens)}, "[ab]+", {})
        texts = [f"{word(40)}, {word(6)}" for _ in range(40)] + ["a" * 333]
        assert ids(tok, texts) == list(map(oracle.encode_ordinary, texts))


def test_special_ids_with_gaps_survive_saving(tmp_path):
    tok, _ = both(tmp_path, BYTES | {b"ab": 256}, CL100K, {"<|endoftext|>": 258, "<|x|>": 300})
    tok.save_pretrained(tmp_path / "saved")
    assert Tokenizer.from_pretrained(tmp_path / "saved") == tok
    text = "ab<|x|>1234<|endoftext|>"
    expected = [256, 300, *b"1234", 258]
    assert tok.encode(text) == auto(tmp_path / "saved").encode(text) == expected


def test_as_editors_save_it(tmp_path):
    tok, _ = both(tmp_path, BYTES, ".", {})
    text = "\ufeff" + rank_text(BYTES).replace(" ", "\t").replace("\n", " \r\n\r\n")
    (tmp_path / "edited").write_bytes(text.encode())
    assert Tokenizer.from_tiktoken(tmp_path / "edited", pattern=".") == tok


@pytest.mark.parametrize(
    ("text", "special", "cause"),
    [
        (rank_text(BYTES) + "YW!= 256", {}, "Line 257 is not base64 and a rank"),
        (rank_text(BYTES) + "YWI=", {}, "Line 257 is not base64 and a rank"),
        (rank_text(BYTES) + "YWI= 255", {}, "Line 257 repeats the rank 255"),
        (rank_text(BYTES) + "YQ== 256", {}, "Ranks 97 and 256 have the same token"),
        (rank_text(BYTES).partition("\n")[2], {}, "The byte 0x00 has no rank"),
        (rank_text(BYTES), {"<x>": 97}, "already belongs to 'a'"),
        (rank_text(BYTES), {"<x>": -1}, "must be from 0"),
    ],
    ids=range(7),
)
def test_faults(tmp_path, text, special, cause):
    (tmp_path / "ranks").write_text(text)
    with pytest.raises(ArrowtokError, match=cause):
        Tokenizer.from_tiktoken(tmp_path / "ranks", pattern=".", special_tokens=special)


@pytest.mark.parametrize("name", ["tokenizer.model", "cl100k_base", "ranks.bpe", "ranks.json"])
def test_under_any_name_it_is_known_for_what_it_is(tmp_path, name):
    (tmp_path / name).write_text(rank_text(BYTES))
    with pytest.raises(ArrowtokError, match=r"It is a rank file\. Use Tokenizer\.from_tiktoken"):
        Tokenizer.from_file(tmp_path / name)


def test_a_folder_with_nothing_else(tmp_path):
    (tmp_path / "qwen.tiktoken").write_text(rank_text(BYTES))
    with pytest.raises(ArrowtokError, match=r"qwen\.tiktoken, use Tokenizer\.from_tiktoken"):
        Tokenizer.from_pretrained(tmp_path)
