import json
import random
import shutil

import pyarrow as pa
import pytest
import tokenizers
from sentencepiece import SentencePieceProcessor

import arrowtok
from arrowtok import ArrowtokError, Tokenizer
from tests.core.sentencepiece import protos
from tests.core.sentencepiece.protos import both, ids_of, proto_of
from tests.support import CORPORA, FIXTURES, corpus_sample, hub_folder, reference_file

PIECES = [("▁", -1), ("a", -2), ("▁a", -3), ("</s>", 0, protos.CONTROL)]


def folder_of(path, proto, **config):
    (path / "tokenizer.model").write_bytes(proto.SerializeToString())
    (path / "tokenizer_config.json").write_text(json.dumps(config))
    return path


def oracle_ids(folder, texts):
    oracle = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    return [oracle.encode(text).ids for text in texts]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"plain text, not a model", "another kind of file"),
        (proto_of(PIECES, protos.BPE).SerializeToString()[:20], "cut short"),
        (proto_of([*PIECES, ("a", 0)], protos.BPE), "the piece 'a' twice"),
        (proto_of([*PIECES, ("", 0)], protos.BPE), "piece 6 is empty"),
        (proto_of([*PIECES, ("?", 0, protos.UNKNOWN)], protos.BPE), "2 unknown pieces"),
        (proto_of([*PIECES, ("<0x00>", 0, protos.BYTE)], protos.BPE), "256 byte pieces"),
        (proto_of([("a", float("nan"))], protos.UNIGRAM), "not a number"),
        (proto_of([("a", float("-inf"))], protos.UNIGRAM), "too large"),
        (proto_of([], protos.UNIGRAM), "no normal piece"),
        (proto_of(PIECES, protos.BPE, precompiled_charsmap=b"12345678"), "charsmap is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    path = tmp_path / "bad.model"
    path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    with pytest.raises(ArrowtokError, match=rf"bad\.model.*{message}"):
        Tokenizer.from_file(path)


def test_a_damaged_file_is_refused_or_gives_valid_output(tmp_path):
    whole = (FIXTURES / "ernie-m" / "sentencepiece.bpe.model").read_bytes()
    draw, path, loaded = random.Random(0), tmp_path / "damaged.model", 0
    for _ in range(150):
        content = bytearray(whole)
        content[draw.randrange(len(content))] = draw.randrange(256)
        path.write_bytes(content)
        try:
            tokenizer = Tokenizer.from_file(path)
        except ArrowtokError:
            continue
        loaded += 1
        ids = ids_of(tokenizer, ["The ﬁrst ｋｅｔｔｌｅ e\u0301½ 你好\t…"])
        tokenizer.decode_batch(ids).validate(full=True)
    assert 0 < loaded < 150


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [protos.UNIGRAM, protos.BPE, protos.WORD, protos.CHAR])
def test_a_saved_folder_loads_back_and_never_gives_tokenizers_other_ids(tmp_path, algorithm):
    exported = 0
    for seed in range(24):
        draw = random.Random(seed)
        proto = protos.random_proto(draw, algorithm, plain=seed % 3 > 0)
        ours, library = both(proto)
        ours.save_pretrained(tmp_path)
        assert Tokenizer.from_pretrained(tmp_path) == ours
        assert (tmp_path / "tokenizer.model").read_bytes() == proto.SerializeToString()
        if "model" in json.loads((tmp_path / "tokenizer.json").read_bytes()):
            texts, exported = protos.random_texts(draw, 60), exported + 1
            assert oracle_ids(tmp_path, texts) == library.encode(texts, num_threads=1)
    assert exported >= 12 if algorithm in (protos.BPE, protos.CHAR) else not exported


@pytest.mark.slow
def test_mistral_is_saved_for_transformers(tmp_path):
    from transformers import AutoTokenizer

    path = reference_file("mistral-v1.tokenizer.model")
    Tokenizer.from_file(path).save_pretrained(tmp_path)
    texts = [text for corpus in CORPORA for text in corpus_sample(corpus, 8)]
    texts += [f"{' ' * count}a{' ' * count}<s>" for count in range(100)]
    expected = SentencePieceProcessor(model_file=str(path)).encode(texts, num_threads=1)
    assert oracle_ids(tmp_path, texts) == expected
    assert AutoTokenizer.from_pretrained(tmp_path)(texts)["input_ids"] == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", ["google-t5/t5-small", "FacebookAI/xlm-roberta-base"])
def test_a_folder_without_its_json_gives_the_same_ids(tmp_path, name):
    source = hub_folder(name)
    shutil.copytree(source, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer.json"))
    ours = Tokenizer.from_pretrained(tmp_path / "bare")
    oracle = tokenizers.Tokenizer.from_file(str(source / "tokenizer.json"))
    assert ours.get_vocab() == oracle.get_vocab()
    first, second = "Fill <mask> or <extra_id_3> in, 𓀀 please.", "Two</s> parts"
    assert ours.encode(first) == oracle.encode(first).ids
    assert ours(first, second)["input_ids"] == oracle.encode(first, second).ids


@pytest.mark.parametrize(
    ("config", "tokens", "decoded"),
    [
        ({}, "▁a </s> ▁a", "a</s> a"),
        ({"tokenizer_class": "LlamaTokenizer"}, "<s> ▁a </s> ▁a", "<s> a</s> a"),
        ({"tokenizer_class": "LlamaTokenizer", "legacy": False}, "<s> ▁a </s> a", "<s> a</s>a"),
        ({"add_eos_token": True, "add_prefix_space": False}, "a </s> a </s>", "a</s>a</s>"),
    ],
)
def test_a_folder_follows_its_configuration(tmp_path, config, tokens, decoded):
    ours = Tokenizer.from_pretrained(folder_of(tmp_path, proto_of(PIECES, protos.BPE), **config))
    ids = ours.encode("a</s>a")
    assert ours.convert_ids_to_tokens(ids) == tokens.split()
    assert ours.decode(ids) == decoded


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"tokenizer_class": "MarianTokenizer"}, "marian.*not supported"),
        ({"sp_model_kwargs": {"reverse": True}}, "no option 'reverse'"),
        ({"sp_model_kwargs": {"enable_sampling": True, "nbest_size": 8}}, "nbest_size"),
    ],
)
def test_a_folder_that_needs_more_is_refused(tmp_path, config, message):
    with pytest.raises(ArrowtokError, match=message):
        Tokenizer.from_pretrained(folder_of(tmp_path, proto_of(PIECES, protos.BPE), **config))


def test_a_folder_may_ask_for_sampling(tmp_path):
    options = {"enable_sampling": True, "alpha": 0.25, "nbest_size": -1}
    folder = folder_of(tmp_path, proto_of(PIECES, protos.UNIGRAM), sp_model_kwargs=options)
    assert Tokenizer.from_pretrained(folder).model.alpha == 0.25


def test_a_completion_that_starts_in_bytes_is_trained_whole():
    ours, _ = both(proto_of(PIECES, protos.BPE, byte_fallback=True))
    step = arrowtok.TokenizeCompletion(ours, append_eos=False)
    labels = step(pa.table({"prompt": ["a"], "completion": ["😀"]}))["labels"].to_pylist()
    assert labels == [[-100, *(6 + byte for byte in "😀".encode())]]
    alone = step(pa.table({"prompt": [""], "completion": ["😀"]}))
    assert alone["labels"].to_pylist() == alone["input_ids"].to_pylist()
