"""Small random models, as JSON, and a comparison with the oracle."""

import json

import pyarrow as pa
import tokenizers

from arrowtok.core.columns.pieces import Pieces

CHARACTERS = "aab#é▁ 中😀\0"


def word(rng, longest, characters=CHARACTERS):
    return "".join(rng.choices(characters, k=rng.randint(0, longest)))


def numbered(rng, tokens):
    """Ids in no order, and with holes."""
    tokens = list(dict.fromkeys(tokens))
    return dict(zip(tokens, rng.sample(range(2 * len(tokens)), len(tokens)), strict=True))


def byte_tokens(rng):
    share = rng.choice([0, 0.8, 1])
    return [f"<0x{byte:02X}>" for byte in range(256) if rng.random() < share]


def random_word_level(rng):
    tokens = [word(rng, 3) for _ in range(rng.randint(0, 200))]
    return {"type": "WordLevel", "vocab": numbered(rng, ["?", *tokens]), "unk_token": "?"}


def random_word_piece(rng):
    prefix = rng.choice(["##", "", "é", "#a"])
    tokens = [rng.choice(["", prefix]) + word(rng, 3) for _ in range(rng.randint(0, 200))]
    return {
        "type": "WordPiece",
        "vocab": numbered(rng, ["?", *tokens]),
        "unk_token": "?",
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": rng.choice([0, 3, 100]),
    }


def random_bpe(rng, characters=CHARACTERS, plain=False):
    prefix = None if plain else rng.choice([None, "", "##", "é"])
    suffix = None if plain else rng.choice([None, "", "</w>"])
    forms = [(before, after) for before in ("", prefix or "") for after in ("", suffix or "")]
    share = rng.choice([0.7, 1])
    tokens = [a + c + b for c in characters for a, b in forms if rng.random() < share]
    bytes_ = byte_tokens(rng)
    tokens += ["?", *(token for token in bytes_ if token in ("<0xC3>", "<0xA9>"))]
    merges = []
    for _ in range(rng.choice([0, 4, 30, 200])):
        left, right = (rng.choice(tokens[: rng.randint(1, len(tokens))]) for _ in range(2))
        if right.startswith(prefix or "") and right != prefix:
            merges.append([left, right])
            tokens.append(left + right.removeprefix(prefix or ""))
    if rng.random() < 0.3:
        rng.shuffle(merges)
    return {
        "type": "BPE",
        "vocab": numbered(rng, tokens + bytes_),
        "merges": merges,
        "dropout": None if plain else rng.choice([None, None, None, 0.0, 1.0]),
        "unk_token": rng.choice([None, "?", "?"]),
        "continuing_subword_prefix": prefix,
        "end_of_word_suffix": suffix,
        "fuse_unk": rng.random() < 0.5,
        "byte_fallback": rng.random() < 0.5,
        "ignore_merges": not plain and rng.random() < 0.3,
    }


def random_unigram(rng):
    tokens = [word(rng, 4) for _ in range(rng.randint(1, 150))] + byte_tokens(rng)
    # Few distinct scores make ties, and tenths make sums that depend on their order.
    scores = rng.choice([[-1.0, -2.0, -3.0], [-0.1, -0.2, -0.3, -0.7], [2.0, 0.0, -30.0]])
    if rng.random() < 0.3:  # Seventeen digits, which the oracle's parser rounds its own way.
        scores = [-20 * rng.random() for _ in range(3)]
    return {
        "type": "Unigram",
        "vocab": [[token, rng.choice(scores)] for token in tokens],
        "unk_id": rng.randrange(min(len(tokens), 20)),
        "byte_fallback": rng.random() < 0.5,
    }


def oracle_model(description):
    return tokenizers.Tokenizer.from_str(json.dumps({"model": description})).model


def oracle_tokens(oracle, text):
    """The oracle lets the bytes of a prefix or suffix push ranges out of the word."""
    size = len(text.encode())
    if not size:  # Its pipeline never hands a model an empty word.
        return []
    return [
        (token.id, min(token.offsets[0], size - 1), min(token.offsets[1], size))
        for token in oracle.tokenize(text)
    ]


def our_tokens(model, words):
    """Each word's (id, start, end), in bytes of the word."""
    pieces = Pieces.of(pa.array(words, pa.large_string())).with_origins()
    ids, bounds, ranges = model._tokenize(pieces)
    tokens = list(zip(ids.tolist(), ranges.tolist(), strict=True))
    return [
        [(id, start - base, end - base) for id, (start, end) in tokens[first:last]]
        for base, first, last in zip(pieces.starts.tolist(), bounds, bounds[1:], strict=False)
    ]


def assert_same_tokens(model, oracle, words):
    expected = [oracle_tokens(oracle, text) for text in words]
    for text, ours, theirs in zip(words, our_tokens(model, words), expected, strict=True):
        assert ours == theirs, text
    assert model(words).to_pylist() == [[id for id, _, _ in tokens] for tokens in expected]
