"""A tokenizer from prepared tables is the one that its file describes."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from arrowtok import ArrowtokError, Tokenizer, models
from arrowtok.core.columns.text import end_to_end, large_strings
from arrowtok.kernels.runtime import prepared
from arrowtok.loaders import parsing, snapshot, tokenizer_json
from arrowtok.models.bpe import tables_of, with_tables
from arrowtok.models.token_table import TableVocabulary, TokenTable
from tests.support import FIXTURES
from tests.tokenizer.common import TEXTS, ids

FILE = FIXTURES / "bpe" / "tokenizer.json"
PROGRAM = """
import json, sys
from arrowtok import Tokenizer
from arrowtok.kernels.runtime import prepared
prepared.LEAST_BYTES = 0
tok = Tokenizer.from_file(sys.argv[1])
print(json.dumps([tok.encode(sys.argv[2]), sorted({"pandas", "numba.np.linalg"} & {*sys.modules})]))
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(prepared, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(prepared, "LEAST_BYTES", 0)


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
def test_the_second_load_parses_nothing_and_is_the_same(cache, monkeypatch, name):
    path = FIXTURES / name / "tokenizer.json"
    first = Tokenizer.from_file(path)
    expected = ids(first)
    monkeypatch.setattr(parsing, "parse_json", None)
    second = Tokenizer.from_file(path)
    assert ids(second) == expected
    assert second == first
    assert second.model == models.from_json(json.loads(path.read_bytes())["model"])


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(cache, tmp_path):
    path, description = tmp_path / "tokenizer.json", json.loads(FILE.read_bytes())
    vocab, results = description["model"]["vocab"], []
    for _ in range(2):
        vocab["a"], vocab["b"] = vocab["b"], vocab["a"]
        path.write_text(json.dumps(description))
        os.utime(path, (0, 0))
        results.append(Tokenizer.from_file(path).encode("a"))
        assert results[-1] == tokenizers.Tokenizer.from_file(str(path)).encode("a").ids
    assert results[0] != results[1]


def test_a_faulty_file_is_refused_every_time(cache, tmp_path):
    description = json.loads(FILE.read_bytes())
    description["model"]["merges"].append(["a", "no such token"])
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(description))
    for _ in range(2):
        with pytest.raises(ArrowtokError, match="needs 'no such token', which is not in vocab"):
            Tokenizer.from_file(path)


def test_a_file_that_nests_too_deep_to_be_kept_is_judged_as_any_other(cache, tmp_path):
    description = json.loads(FILE.read_bytes()) | {"extra": json.loads("[" * 600 + "]" * 600)}
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(description))
    with pytest.raises(ArrowtokError, match="has no option 'extra'"):
        Tokenizer.from_file(path)


def test_the_dict_and_the_merges_are_made_only_when_read(cache):
    loaded = Tokenizer.from_pretrained(FILE.parent)
    copy = snapshot.from_bytes(loaded._snapshot.data)
    loaded.encode_batch(TEXTS, append_eos=True)
    for model in (loaded.model, copy.model):
        assert not {"vocab", "merges"} & set(vars(model))
        assert "as_dict" not in vars(model._table_vocabulary)
        assert (type(model.vocab), type(model.merges)) == (dict, tuple)
        assert pickle.loads(pickle.dumps(model)) == replace(model) == model


TOKENS = st.text('ab\0"é中\uffff😀', max_size=3)


@given(st.dictionaries(TOKENS, st.integers(0, 9)), st.sampled_from(["", "a", "é"]))
def test_tables_hold_any_model_and_give_its_plain_snapshot(vocab, prefix):
    merges = [(a, b) for a in vocab for b in vocab if a + b[len(prefix) :] in vocab]
    plain = models.BPE(vocab, merges, continuing_subword_prefix=prefix)
    model = with_tables(plain, tables_of(plain))
    data = snapshot.to_bytes(Tokenizer(model)._definition)
    assert (list(model.vocab.items()), model.merges) == (list(plain.vocab.items()), plain.merges)

    content = json.loads(data)
    content["pipeline"] = tokenizer_json.to_json(Tokenizer(plain)._definition)
    content["tables"] = snapshot._take_columns(content["pipeline"]["model"])
    assert data == json.dumps(content, sort_keys=True, separators=(",", ":")).encode()


@given(st.dictionaries(TOKENS, st.integers(0, 9)), st.lists(TOKENS))
def test_a_table_answers_as_its_dict(vocab, others):
    table, asked = TableVocabulary(TokenTable.of(vocab)), [*vocab, *others, "\ud800"]
    assert list(map(table.get, asked)) == list(map(vocab.get, asked))
    assert (len(table), list(table.items()), table.get(3)) == (len(vocab), [*vocab.items()], None)
    assert large_strings(*end_to_end(others)).to_pylist() == others


@pytest.mark.slow
def test_a_new_process_gives_the_ids_without_pandas_or_the_compiler():
    text = "It works, naïvely: 中文."
    command = [sys.executable, "-c", PROGRAM, FILE, text]
    expected = tokenizers.Tokenizer.from_file(str(FILE)).encode(text).ids
    assert json.loads(subprocess.check_output(command))[0] == expected
    assert json.loads(subprocess.check_output(command)) == [expected, []]
