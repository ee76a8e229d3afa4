"""tekken.json against Mistral's own library, on the files that it ships and on small ones."""

import json
import shutil
from base64 import b64encode
from pathlib import Path

import pytest

from arrowtok import ArrowtokError, Tokenizer
from tests.support import CORPORA, corpus_sample
from tests.tokenizer.common import TEXTS, auto, ids

SPECIALS = ["<unk>", "<s>", "</s>", "[THINK]"]


@pytest.fixture
def tekken():
    return pytest.importorskip("mistral_common.tokens.tokenizers.tekken")


def small(specials=SPECIALS, **config):
    tokens = [bytes([byte]) for byte in range(256)] + [b"ke", b"tt", b"kett", b"le"]
    vocab = [
        {"rank": rank, "token_bytes": b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(tokens)
    ]
    usual = {"pattern": r"\p{L}+|[\s\S]", "version": "v13"}
    usual |= {"default_vocab_size": 265, "default_num_special_tokens": 6}
    listed = specials and [
        {"rank": rank, "token_str": token, "is_control": True}
        for rank, token in enumerate(specials)
    ]
    return json.dumps({"config": usual | config, "vocab": vocab, "special_tokens": listed})


def assert_same(tok, oracle, tekken, texts):
    rows = [oracle.encode(text, bos=True, eos=False) for text in texts]
    assert ids(tok, texts, split_special_tokens=True) == rows
    assert len(tok) == tok.vocab_size == oracle.n_words
    rows += [list(range(oracle.num_special_tokens)), list(range(oracle.n_words))[::-7]]
    keep = tekken.SpecialTokenPolicy.KEEP
    assert tok.batch_decode(rows) == [oracle.decode(row, keep) for row in rows]
    assert tok.batch_decode(rows, skip_special_tokens=True) == list(map(oracle.decode, rows))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tekken_240718.json", "tekken_240911.json"])
@pytest.mark.heavy
def test_the_published_files(tekken, name):
    path = Path(tekken.__file__).parents[2] / "data" / name
    tok, oracle = Tokenizer.from_file(path), tekken.Tekkenizer.from_file(path)
    texts = [text for corpus in CORPORA for text in corpus_sample(corpus, 100)]
    assert_same(tok, oracle, tekken, [*TEXTS, *texts, *tok.all_special_tokens])
    roles = tok.unk_token_id, tok.bos_token_id, tok.eos_token_id, tok.pad_token_id
    assert roles == (oracle.unk_id, oracle.bos_id, oracle.eos_id, oracle.pad_id)


@pytest.mark.heavy
def test_a_file_that_lists_its_special_tokens(tekken, tmp_path):
    (path := tmp_path / "tekken.json").write_text(small())
    assert_same(Tokenizer.from_file(path), tekken.Tekkenizer.from_file(path), tekken, TEXTS)


def test_a_folder_loads_and_saves(tmp_path):
    (tmp_path / "tekken.json").write_text(small())
    tok = Tokenizer.from_pretrained(tmp_path)
    assert tok == Tokenizer.from_file(tmp_path / "tekken.json")
    expected = [1, 3, 6 + 258, 6 + ord("l"), 6 + ord("e"), 5]
    assert tok.encode("[THINK]kettle<SPECIAL_5>") == expected
    assert Tokenizer.from_pretrained(tmp_path, add_bos_token=False).encode("[THINK]") == [3]
    tok.save_pretrained(tmp_path / "saved")
    assert auto(tmp_path / "saved")(TEXTS) == tok(TEXTS)
    shutil.copy(tmp_path / "tekken.json", tmp_path / "saved")
    assert Tokenizer.from_pretrained(tmp_path / "saved") == tok


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"specials": None}, "lists no special_tokens, which 'v13' needs"),
        ({"specials": ["<s>", "<s>"]}, "must differ"),
        ({"specials": ["<s>", "ke"]}, "'ke' is both"),
        ({"default_num_special_tokens": 2}, "ranks below 2"),
        ({"default_vocab_size": 900}, "does not rank 894 tokens"),
        ({"default_vocab_size": 100}, "has no rank"),
        ({"pattern": None}, "damaged"),
    ],
)
def test_faults(tmp_path, changes, cause):
    (tmp_path / "tekken.json").write_text(small(**changes))
    with pytest.raises(ArrowtokError, match=rf"tekken\.json: .*{cause}"):
        Tokenizer.from_pretrained(tmp_path)
