import copy
import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import fields
from hashlib import sha256

import pytest

from arrowtok import ArrowtokError, Tokenizer, models
from arrowtok.core.definition import Definition
from arrowtok.loaders import snapshot
from tests.support import FIXTURES
from tests.tokenizer.common import TEXTS, ids, ours


@pytest.mark.slow
def test_the_pickle_is_the_same_after_use_in_another_process_and_from_another_path(tmp_path):
    tok = Tokenizer.from_pretrained(FIXTURES / "bpe")
    fresh = pickle.dumps(tok)
    tok.batch_decode(tok(TEXTS)["input_ids"])
    assert pickle.dumps(tok) == fresh == pickle.dumps(pickle.loads(fresh))
    shutil.copytree(FIXTURES / "bpe", tmp_path / "copy")
    code = (
        "import arrowtok, hashlib, pickle, sys\n"
        "tok = arrowtok.Tokenizer.from_pretrained('copy')\n"
        "assert not {'tokenizers', 'transformers', 'tiktoken', 'torch'} & set(sys.modules)\n"
        "print(hashlib.sha256(pickle.dumps(tok)).hexdigest())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert printed.decode().strip() == sha256(fresh).hexdigest()


def test_unpickled_copies_share_an_encoder_and_loaded_ones_do_not():
    first, second = (Tokenizer.from_pretrained(FIXTURES / "bpe") for _ in range(2))
    assert first == second
    assert first._encoder is not second._encoder
    copies = [pickle.loads(pickle.dumps(each)) for each in (first, second)]
    assert copies[0]._encoder is copies[1]._encoder
    assert ids(copies[0]) == ids(first)


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_a_change_reaches_no_copy_and_no_snapshot(copier):
    tok = ours("bpe")
    other, frozen, digest = copier(tok), tok._snapshot, tok._snapshot.digest
    tok.add_tokens("kettles")
    assert other == ours("bpe") != tok
    assert frozen.digest == digest != tok._snapshot.digest


class Mine(Tokenizer):
    pass


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_the_class_the_name_and_a_subclass_s_attributes(copier):
    tok = Mine.from_pretrained(FIXTURES / "bpe")
    tok.notes = [tok]
    other = copier(tok)
    assert (type(other), other.name_or_path) == (Mine, str(FIXTURES / "bpe"))
    assert other.notes[0] is (tok if copier is copy.copy else other)


def test_the_name_is_no_part_of_equality_or_a_pickle():
    tok, other = (Tokenizer.from_pretrained(FIXTURES / "bpe") for _ in range(2))
    other.name_or_path = "another"
    assert tok == other and pickle.dumps(tok) == pickle.dumps(other)
    assert pickle.loads(pickle.dumps(tok)).name_or_path == ""


def test_equality_follows_ids_and_not_the_order_of_entries():
    def toy(vocab):
        return Tokenizer(models.WordLevel(vocab, unk_token="a"))

    assert toy({"a": 0, "b": 1}) == toy({"b": 1, "a": 0}) != toy({"a": 1, "b": 0})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("pad_token", "a"),
        ("model_max_length", 7),
        ("padding_side", "left"),
        ("truncation_side", "left"),
        ("model_input_names", ["input_ids"]),
        ("clean_up_tokenization_spaces", True),
        ("chat_template", "{{ 1 }}"),
        ("decoder", None),
    ],
)
def test_every_setting_counts_and_survives(name, value):
    tok = ours("bpe")
    setattr(tok, name, value)
    assert tok != ours("bpe")
    assert getattr(pickle.loads(pickle.dumps(tok)), name) == value


def test_no_field_of_a_definition_is_left_out():
    content = json.loads(ours("bpe")._snapshot.data)
    assert {each.name for each in fields(Definition)} <= {
        *content["pipeline"],
        *content["settings"],
    }


def test_a_later_version_is_refused():
    with pytest.raises(ArrowtokError, match="later arrowtok"):
        snapshot.from_bytes(b'{"version": 2}')
