import pickle
import random

import pytest
from sentencepiece import SentencePieceProcessor

import arrowtok
from arrowtok import Tokenizer, normalizers
from arrowtok.core.cuts import Kind
from tests.core.sentencepiece import protos
from tests.core.sentencepiece.protos import assert_as_library, both, ids_of, proto_of
from tests.support import CORPORA, corpus_sample, hub_folder, reference_file

ALGORITHMS = [protos.UNIGRAM, protos.BPE, protos.WORD, protos.CHAR]
HUB = {
    "google-t5/t5-small": "spiece.model",
    "FacebookAI/xlm-roberta-base": "sentencepiece.bpe.model",
}
REFERENCE = [
    *(
        f"test_sentencepiece{kind}.model"
        for kind in ("", "_bpe", "_bpe_char", "_with_bytefallback")
    ),
    *(f"mistral-v{version}.tokenizer.model" for version in (1, 3)),
]
AWKWARD = ["", " ", "\x01", "  a  b  ", "a▁ ▁", "<s>x</s>", "[REFERENCE_DOC_1]ﬁ [INST]", "½ ｶﾞ 😀\0"]
AWKWARD += ["zzzzzzz 00000000 " * 2000, "e\u0301 \u0301 \u1100\u1161\u11a8", "¨a ¨ ¨", "a\r\n\tb"]


def real(name):
    path = hub_folder(name) / HUB[name] if name in HUB else reference_file(name)
    return Tokenizer.from_file(path), SentencePieceProcessor(model_file=str(path))


@pytest.mark.slow
@pytest.mark.parametrize("name", [*REFERENCE, *HUB])
def test_real_models_on_real_text(name):
    ours, library = real(name)
    texts = [text for corpus in CORPORA for text in corpus_sample(corpus, 40)]
    assert ids_of(ours, texts) == library.encode(texts, num_threads=1)
    assert_as_library(ours, library, texts[::10] + AWKWARD)
    assert [ours.tokenize(text) for text in AWKWARD] == library.encode(AWKWARD, return_type=str)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_random_models(algorithm):
    for seed in range(40):
        draw = random.Random(seed)
        proto, texts = protos.random_proto(draw, algorithm), protos.random_texts(draw, 40)
        spells_words = algorithm == protos.WORD and proto.trainer_spec.byte_fallback
        assert_as_library(*both(proto), texts, same_offsets=not spells_words)


def test_the_bytes_of_an_unknown_word_keep_their_places():
    # The library gives the whole word to its last byte, and nothing to the others.
    ours, _ = both(proto_of([("a", 0)], protos.WORD, byte_fallback=True, add_dummy_prefix=False))
    offsets = ours.encode_batch(["xyz"], return_offsets_mapping=True)["offset_mapping"]
    assert offsets.to_pylist() == [[[0, 1], [1, 2], [2, 3]]]


def test_decoding_any_ids():
    for seed in range(30):
        draw = random.Random(seed)
        ours, library = both(protos.random_proto(draw, protos.BPE))
        edges = (0x41, 0x80, 0x8F, 0x90, 0xA0, 0xBF, 0xC0, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xF5)
        often = ["<s>", "▁", *(f"<0x{byte:02X}>" for byte in edges)]
        pools = range(len(library)), list(map(library.piece_to_id, often))
        rows = [draw.choices(draw.choice(pools), k=draw.randrange(9)) for _ in range(200)]
        assert ours.decode_batch(rows).to_pylist() == list(map(library.decode, rows))


@pytest.mark.slow
def test_every_character_is_normalized_as_by_the_library():
    ours, library = real("test_sentencepiece.model")
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    texts = ["a".join(characters[start : start + 999]) for start in range(0, len(characters), 999)]
    texts += characters[:0x3400]
    assert ours.pre_tokenizer.normalizer(texts).to_pylist() == list(map(library.normalize, texts))


def test_t5_follows_its_model_where_the_json_differs():
    assert real("google-t5/t5-small")[0].encode("tie\u0302\u0301ng") == [3, 17, 23, 2, 1725]


def test_unigram_ties_follow_the_running_score():
    ours, library = both(proto_of([("z", -3), ("zz", -4)], protos.UNIGRAM, add_dummy_prefix=False))
    assert ours.tokenize("zzzzz") == library.encode("zzzzz", return_type=str) == ["z", "zz", "zz"]
    ours, library = both(proto_of([("▁", -1.1), ("z", -3.3), ("zz", -4.7)], protos.UNIGRAM))
    text = "zzzzz " * 20_000
    words = " ".join(library.encode(text, return_type=str)).split("▁")[1:]
    assert len({word.strip() for word in words}) > 1
    assert ours.encode(text) == library.encode(text)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mistral-v1.tokenizer.model", "test_sentencepiece.model"])
@pytest.mark.parametrize("unit", ["ACGT", "====", "    "])
def test_a_word_of_a_million_characters(name, unit):
    ours, library = real(name)
    texts = [unit * 250_000]
    (expected,) = library.encode(texts, num_threads=1)
    assert ids_of(ours, texts) == [expected]
    assert ids_of(ours, texts, max_length=16) == [expected[:16]]


@pytest.mark.parametrize("name", [name for name in REFERENCE if "bpe" in name or "mistral" in name])
def test_bpe_and_character_models_are_cut_into_words(name):
    ours, _ = real(name)
    safe = ours.pre_tokenizer._cuts(ours.model._cuts()).safe
    assert safe[[Kind.LETTER, Kind.DIGIT, Kind.PUNCTUATION, Kind.WIDE_LETTER], Kind.SPACE].all()


@pytest.mark.newest
def test_the_normalizer_is_exact_in_its_own_place_too():
    for seed in range(15):
        draw = random.Random(seed)
        loaded, library = both(protos.random_proto(draw, protos.BPE))
        rules = loaded.pre_tokenizer.normalizer
        ours = Tokenizer(loaded.model, normalizer=rules, decoder=loaded.decoder)
        assert_as_library(pickle.loads(pickle.dumps(ours)), library, protos.random_texts(draw, 30))


def test_components_work_alone():
    assert normalizers.SentencePiece()([" a  b ", None, ""]).to_pylist() == ["▁a▁b", None, ""]
    decoder = arrowtok.decoders.SentencePiece(control_symbols=["<s>"], byte_fallback=True)
    assert decoder([["<s>", "▁a", "<0x41>", "<unk>"], None]).to_pylist() == ["aA ⁇ ", None]
    model = both(proto_of([("a", 0)], protos.CHAR))[0].model
    assert model(["axya", "", None]).to_pylist() == [[2, 0, 2], [], None]
    assert model([]).to_pylist() == normalizers.SentencePiece()([]).to_pylist() == []


def test_added_tokens_are_found_inside_words():
    ours, library = both(proto_of([("a", 0), ("▁", 0), ("▁a", 0)], protos.BPE))
    ours.add_tokens(["<new>"])
    assert ours.encode("a<new>a a") == [*library.encode("a"), 5, *library.encode("a a")]
