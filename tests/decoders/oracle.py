"""Random chains of decoders, tokens that exercise them, and tokenizers' counterparts."""

import json

import tokenizers

from arrowtok import Regex
from arrowtok.decoders import (
    CTC,
    BPEDecoder,
    ByteFallback,
    ByteLevel,
    Fuse,
    Metaspace,
    Replace,
    Sequence,
    Strip,
    WordPiece,
)

TOKENS = ["a", "b", "##a", "##", "▁", "▁a", "▁▁b▁", "a</w>", "</w>b</w>", "<pad>", "|", "a|<pad>"]
TOKENS += [".", "'", "' ", "n't", "'s", "do not", " ", "  a ", "é", "中", "a very long token" * 2]
TOKENS += ["<0x41>", "<0xC3>", "<0xa9>", "<0xE4>", "<0xB8>", "<0xAD>", "<0x20>", "<0x+A>", "<0xG1>"]
TOKENS += ["Ġa", "Ã", "©", "ä¸", "Ń", "ðŁĺ", "Ģ", "í", "ł", "à", "ôĲ", "Ã 中"]
LLAMA = Sequence([Replace("▁", " "), ByteFallback(), Fuse(), Strip(left=1)])


def reference_tokenizer(decoder):
    file = {
        "version": "1.0",
        "decoder": decoder and decoder._to_json(),
        "model": {"type": "WordLevel", "vocab": vocabulary(), "unk_token": "a"},
    }
    return tokenizers.Tokenizer.from_str(json.dumps(file))


def vocabulary():
    return {token: id for id, token in enumerate(TOKENS)}


def random_ids(rng):
    few = rng.sample(range(len(TOKENS)), 3) if rng.random() < 0.3 else None
    start = rng.randrange(len(TOKENS))
    pool = few or range(start, min(start + rng.choice([8, 50]), len(TOKENS)))
    return rng.choices(pool, k=rng.randint(0, 7))


def random_decoder(rng, depth=2):
    def flag():
        return rng.random() < 0.5

    makers = [
        ByteLevel,
        ByteFallback,
        Fuse,
        lambda: WordPiece(prefix=rng.choice(["##", "##", "▁", ""]), cleanup=flag()),
        lambda: Metaspace(
            replacement=rng.choice("▁▁a"), prepend_scheme=rng.choice(["always", "first", "never"])
        ),
        lambda: BPEDecoder(suffix=rng.choice(["</w>", "</w>", "a", ""])),
        lambda: CTC(word_delimiter_token=rng.choice(["|", "|", ""]), cleanup=flag()),
        lambda: Replace(
            rng.choice(["▁", "ab", "", Regex(" +"), Regex("^a")]), rng.choice(["", " "])
        ),
        lambda: Strip(rng.choice(" ▁a"), left=rng.randint(0, 2)),
    ]
    if depth and rng.random() < 0.6:
        return Sequence([random_decoder(rng, depth - 1) for _ in range(rng.randint(0, 3))])
    return rng.choice(makers)()
