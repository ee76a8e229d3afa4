"""Our normalizers and tokenizers', side by side, and random pipelines and texts for them."""

import json
import struct
from functools import cache

import pyarrow as pa
import tokenizers

from arrowtok import Regex, normalizers
from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.normalizers import (
    NFC,
    NFD,
    NFKC,
    NFKD,
    BertNormalizer,
    ByteLevel,
    Lowercase,
    Nmt,
    Precompiled,
    Prepend,
    Replace,
    Sequence,
    Strip,
    StripAccents,
)
from tests.support import hub_folder

ALPHABETS = [
    "abeAEIxs  ",
    " \t\n\r'.,-=<1",
    "\0\x01\x1e\x7f\x85\xa0\xad\u200b\u2003\u3000\ufeff\ufffd▁",
    "éÉǖệİΣßſᾷÅ\u212bႠᎠ¨΅≠",
    "\u0301\u0308\u0316\u0323\u0327\u0334\u0338\u0344\u0345\u034f\u1dc0\u302e\U0001d165\U0001e944",
    "ﬁ™½…ｶﾞＡ，。、㌀\ufdfa中文\uf900\U00020000かが\u3099",
    "가각한\u1100\u1161\u11a8ㄱㅏ\U00016d67",
    "कषक़\u094d\u093c\u093e\u09c7\u09be\u0dd9\u0dcf\u0dca\u0f71\u0f73\u0f77ก\u0e33\u0e48",
    "©❤😀🇩\u200d\u200c\ufe0f\U0001f3fd\u0600\u0d4e\U000110bd",
]
PATTERNS = [" ", "a", "ab", "aa", "é", "\u0301", "▁", "  ", "e a", "''"]
PATTERNS += map(Regex, [" {2,}", r"\s+", "[aeé]+", r"\p{M}", r"a(?!b)", r"\s+$", r"(?<=a) ", "."])


@cache
def t5_normalizer():
    return hub_normalizer("google-t5/t5-small")


def hub_normalizer(name):
    file = json.loads((hub_folder(name) / "tokenizer.json").read_text(encoding="utf-8"))
    return normalizers.from_json(file["normalizer"])


def charsmap(rules):
    """A Precompiled normalizer for `{key: replacement}`, with a block of units for each node."""
    units, pool, blocks = [256 << 10] + [0] * 511, b"", {b"": 256}
    for key, replacement in rules.items():
        for length in range(1, len(key) + 1):
            node = blocks[key[: length - 1]] ^ key[length - 1]
            if key[:length] not in blocks:
                blocks[key[:length]] = len(units)
                units[node] = (node ^ len(units)) << 10 | key[length - 1]
                units += [0] * 256
        units[node] |= 1 << 8
        units[blocks[key]] = 1 << 31 | len(pool)
        pool += replacement.encode() + b"\0"
    return Precompiled(struct.pack(f"<{1 + len(units)}I", 4 * len(units), *units) + pool)


@cache
def grapheme_counter():
    """Shows where graphemes end, since any short one becomes one letter."""
    return charsmap({bytes([byte]): "xyz"[byte % 3] for byte in range(1, 256)})


@cache
def odd_charsmap(**more_rules):
    rules = {"a\u0301": " ", "b": "", "\r\n": "n", "x": "1 2", "=": "é.", **more_rules}
    return charsmap({key.encode(): replacement for key, replacement in rules.items()})


def uncuttable_charsmap():
    """Its keys start with a space, and with a character that joins the next one."""
    return odd_charsmap(**{" \u0308": "q ", "\u0600a": ". "})


def swept_normalizers():
    """One for each table of characters."""
    plain = [NFC(), NFD(), NFKC(), NFKD(), Lowercase(), StripAccents(), Nmt(), Strip(), ByteLevel()]
    bert = [BertNormalizer(), BertNormalizer(lowercase=False)]
    return [*plain, *bert, t5_normalizer(), grapheme_counter()]


def reference_tokenizer(normalizer):
    """One that gives a token for each normalized character."""
    file = {
        "version": "1.0",
        "normalizer": normalizer._to_json(),
        "pre_tokenizer": {"type": "FixedLength", "length": 1},
        "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
    }
    return tokenizers.Tokenizer.from_str(json.dumps(file))


def theirs(normalizer, texts):
    """For each text: the normalized text, and the offsets of each of its characters."""
    reference = reference_tokenizer(normalizer)
    normalize = reference.normalizer.normalize_str
    return [(normalize(text), reference.encode(text).offsets) for text in texts]


def ours(normalizer, texts, place=PlaceInRow.ROW_START):
    pieces = Pieces.of(pa.array(texts, pa.large_string())).with_origins()
    pieces.places[:] = place
    pieces = normalizer._normalize(pieces)
    leads, origins = pieces.data & 0xC0 != 0x80, pieces.origins
    offsets = (
        list(map(tuple, origins[start:end][leads[start:end]].tolist()))
        for start, end in zip(pieces.starts.tolist(), pieces.ends.tolist(), strict=True)
    )
    return list(zip(pieces.to_strings().to_pylist(), offsets, strict=True))


def assert_same(normalizer, texts):
    expected = theirs(normalizer, texts)
    assert normalizer(texts).to_pylist() == [text for text, _ in expected], normalizer
    for text, our, their in zip(texts, ours(normalizer, texts), expected, strict=True):
        if our != their:
            assert _charsmap_deletes_start(normalizer, text), (normalizer, ascii(text), our, their)
            assert our[0] == their[0]


def _charsmap_deletes_start(normalizer, text):
    """There, tokenizers shifts all offsets, as test_departures.py shows."""
    for step in _steps(normalizer):
        if isinstance(step, Precompiled) and text and not step([text[0]])[0].as_py():
            return True
        text = step([text])[0].as_py()
    return False


def _steps(normalizer):
    if isinstance(normalizer, Sequence):
        return [step for each in normalizer.normalizers for step in _steps(each)]
    return [normalizer]


def assert_same_on_characters(normalizer, codes, *, offsets=True):
    characters = [chr(code) for code in codes if not 0xD800 <= code < 0xE000]
    normalize = reference_tokenizer(normalizer).normalizer.normalize_str
    assert normalizer(characters).to_pylist() == list(map(normalize, characters))
    # The mark after the character shows its combining class, and where its grapheme ends.
    contexts = [f"a{each}b\u0345{each}\u0334 " for each in characters]
    texts = ["".join(contexts[at : at + 50]) for at in range(0, len(contexts), 50)]
    if offsets:
        assert_same(normalizer, texts)
    else:
        assert normalizer(texts).to_pylist() == list(map(normalize, texts))


def random_text(rng, longest=10):
    alphabet = "".join(rng.sample(ALPHABETS, rng.randint(1, 3))) + "a "
    return "".join(rng.choices(alphabet, k=rng.randint(0, longest)))


def random_normalizer(rng, depth=2):
    def flag():
        return rng.random() < 0.5

    makers = [
        lambda: rng.choice([NFC, NFD, NFKC, NFKD])(),
        lambda: rng.choice([Lowercase, StripAccents, Nmt, ByteLevel])(),
        lambda: BertNormalizer(
            clean_text=flag(),
            handle_chinese_chars=flag(),
            strip_accents=rng.choice([None, False, True]),
            lowercase=flag(),
        ),
        lambda: Strip(left=flag(), right=flag()),
        lambda: Prepend(rng.choice(["▁", " ", "e", "x\u0301"])),
        lambda: Replace(rng.choice(PATTERNS), rng.choice(["", " ", "▁", "a", "\u0301", "中 b"])),
        lambda: rng.choice([t5_normalizer, grapheme_counter, odd_charsmap, uncuttable_charsmap])(),
    ]
    if depth and flag():
        return Sequence([random_normalizer(rng, depth - 1) for _ in range(rng.randint(0, 3))])
    return rng.choice(makers)()
