"""Small SentencePiece models drawn at random, with every feature that a file can have."""

from functools import cache

from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec

import arrowtok
from arrowtok.loaders.sentencepiece import of_model

UNIGRAM, BPE, WORD, CHAR = 1, 2, 3, 4
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
LETTERS = "aaabbc1.é中▁"
TEXT = [
    *"aaaabbbc1.     ",
    "é",
    "e",
    "\u0301",
    "中",
    "😀",
    "▁",
    "\n",
    "\t",
    "\x01",
    "\0",
    "½",
    "<s>",
]
RULES = [
    {},
    {"\n": " ", "\t": " ", "▁": " ", "\x01": "", "e\u0301": "é", "½": "1.c"},
    {"ab": "c", "abc": " a ", "c": "  ", "a ": "b", "1": "", "\n": "▁", "😀": "中" * 40},
    {"b1": "b ", ".a": "", "é": " é"},
]


@cache
def charsmap(number):
    if not RULES[number]:
        return b""
    rules = SentencePieceNormalizer(norm_map=list(RULES[number].items()))
    return NormalizerSpec.FromString(rules.serialized_normalizer_spec()).precompiled_charsmap


def proto_of(pieces, algorithm, *, byte_fallback=False, **normalizer):
    """`pieces` are (spelling, score) or (spelling, score, type). They follow <unk> and <s>."""
    proto = ModelProto()
    fallback = [(f"<0x{byte:02X}>", 0, BYTE) for byte in range(256) if byte_fallback]
    for piece, score, *kind in [("<unk>", 0, UNKNOWN), ("<s>", 0, CONTROL), *pieces, *fallback]:
        proto.pieces.add(piece=piece, score=score, type=kind[0] if kind else NORMAL)
    proto.trainer_spec.model_type = algorithm
    proto.trainer_spec.byte_fallback = byte_fallback
    proto.normalizer_spec.MergeFrom(NormalizerSpec(**normalizer))
    return proto


def random_proto(draw, algorithm, *, plain=False):
    """A `plain` one has only what tokenizer.json might express."""
    words_apart = draw.random() < 0.7
    spellings = {"a"} | {each for each in LETTERS if draw.random() < 0.85}
    for _ in range(draw.randrange(40)):
        piece = "".join(
            draw.choices(sorted(spellings), k=2)
            if plain
            else draw.choices(LETTERS, k=draw.randint(2, 4))
        )
        if not (words_apart and "▁" in piece.lstrip("▁")):
            spellings.add(piece)
    # Scores that tie, that tie but for rounding, and that soon pass where the total is reset.
    unit, spread = draw.choice([1, 0.1, 1.7, 3000.3]), 10**6 if plain else draw.choice([4, 50])
    kinds = [NORMAL] * 12 + (
        [] if plain else draw.choice([[], [USER_DEFINED, UNUSED, UNUSED, CONTROL]])
    )
    pieces = [
        (each, -unit * draw.randrange(spread), NORMAL if each == "a" else draw.choice(kinds))
        for each in sorted(spellings)
    ]
    proto = proto_of(
        pieces,
        algorithm,
        byte_fallback=draw.random() < 0.4,
        precompiled_charsmap=b"" if plain else charsmap(draw.randrange(len(RULES))),
        add_dummy_prefix=draw.random() < 0.7,
        remove_extra_whitespaces=draw.random() < 0.6,
        escape_whitespaces=plain or draw.random() < 0.9,
    )
    if not plain:
        proto.trainer_spec.treat_whitespace_as_suffix = draw.random() < 0.1
        proto.denormalizer_spec.precompiled_charsmap = charsmap(draw.choice([0, 0, 0, 2]))
    return proto


def random_texts(draw, count):
    words = ["".join(draw.choices(TEXT, k=draw.randint(1, 6))) for _ in range(12)]
    return ["".join(draw.choices(words, k=draw.choice([0, 1, 2, 5, 60]))) for _ in range(count)]


def both(proto, **sampling):
    """Our tokenizer, and the library's."""
    content = proto.SerializeToString()
    ours = of_model(arrowtok.models.SentencePiece(content, **sampling))
    return arrowtok.Tokenizer._from_definition(ours), SentencePieceProcessor(model_proto=content)


def ids_of(tokenizer, texts, **options):
    return tokenizer.encode_batch(texts, **options)["input_ids"].to_pylist()


def assert_as_library(ours, library, texts, *, same_offsets=True):
    expected = library.encode(texts, num_threads=1)
    assert ids_of(ours, texts) == expected
    detailed = ours.encode_batch(texts, return_offsets_mapping=True).to_pydict()
    assert detailed["input_ids"] == expected
    for text, offsets in zip(texts, detailed["offset_mapping"], strict=True):
        theirs = library.encode(text, return_type="offset_mapping")["offsets"]
        assert not same_offsets or list(map(tuple, offsets)) == theirs, text
    assert ours.decode_batch(expected).to_pylist() == list(map(library.decode, expected))
