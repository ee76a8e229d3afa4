import json
import pickle
import random

import pytest
import tokenizers

import arrowtok
from arrowtok import ArrowtokError, Tokenizer, models, pre_tokenizers
from arrowtok.loaders import tokenizer_json
from tests.support import FIXTURES, reference_file
from tests.tokenizer.common import ids

GOOD = (FIXTURES / "wordpiece" / "tokenizer.json").read_bytes()


def changed(**entries):
    return json.dumps(json.loads(GOOD) | entries).encode()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["char-wordlevel", "clip", "falcon", "mistral-v1.converted"])
def test_what_is_written_is_what_tokenizers_writes(name):
    path = reference_file(f"{name}.tokenizer.json")
    written = json.dumps(tokenizer_json.to_json(Tokenizer.from_file(path)._definition))
    assert json.loads(written) == json.loads(tokenizers.Tokenizer.from_file(str(path)).to_str())


def test_stored_padding_and_truncation(tmp_path):
    oracle = tokenizers.Tokenizer.from_buffer(GOOD)
    oracle.enable_padding(direction="left", pad_id=0, pad_type_id=2, pad_to_multiple_of=4)
    oracle.enable_truncation(9, stride=2, strategy="only_first", direction="left")
    oracle.save(str(tmp_path / "tokenizer.json"))
    tok = Tokenizer.from_file(tmp_path / "tokenizer.json")
    assert json.loads(json.dumps(tokenizer_json.to_json(tok._definition))) == json.loads(
        oracle.to_str()
    )
    assert (tok.pad_token, tok.padding_side, tok.truncation_side) == ("[PAD]", "left", "left")
    assert ids(tok, ["a", "a b c"]) == [each.ids for each in oracle.encode_batch(["a", "a b c"])]
    assert len(tok("a")["input_ids"]) == 3


@pytest.mark.newest
def test_added_tokens_get_the_ids_that_tokenizers_gives():
    rng = random.Random(0)
    for _ in range(200):
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        added = [
            {"id": rng.randrange(9), "content": rng.choice(["", *"abcxyz"])}
            | {flag: rng.random() < 0.5 for flag in flags}
            for _ in range(rng.randrange(6))
        ]
        vocab = {"a": 0, "b": 1, "c": rng.choice([2, 20])}
        model = {"type": "WordLevel", "vocab": vocab, "unk_token": "a"}
        description = {"version": "1.0", "added_tokens": added, "model": model}
        oracle = tokenizers.Tokenizer.from_str(json.dumps(description))
        written = tokenizer_json.to_json(tokenizer_json.from_json(description))
        assert written["added_tokens"] == json.loads(oracle.to_str())["added_tokens"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "It is empty"),
        (GOOD[:500], r"not valid JSON \(.*line \d+"),
        (b"<html>Sign in</html>", "not valid JSON"),
        (b"[1, 2]", "must hold a JSON object"),
        (b"[" * 100_000, "damaged"),
        (GOOD.decode().encode("utf-16"), "Line 1 is not UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b'{"pad_token": "x"}', "has no 'model'"),
        (changed(version="2.0"), "Version '2.0'"),
        (changed(normaliser=None), "Did you mean 'normalizer'"),
        (changed(normalizer={"type": "Rot13"}), "'Rot13' is not supported"),
        (changed(added_tokens=[{"id": 1}]), "the entry 'content' is missing"),
        (changed(added_tokens=[{"content": "\ud800"}]), "surrogate"),
        (changed(added_tokens=7), "damaged"),
        (changed(truncation={"max_length": -1}), "max_length must be from 0"),
        (changed(padding={"pad_token": "x", "strategy": "Widest"}), "'Widest' is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_gets_one_message(tmp_path, content, cause):
    (tmp_path / "tokenizer.json").write_bytes(content)
    for load, path in ((Tokenizer.from_file, "tokenizer.json"), (Tokenizer.from_pretrained, "")):
        with pytest.raises(
            ArrowtokError, match=rf"^Cannot load \S+tokenizer\.json: .*{cause}"
        ) as e:
            load(tmp_path / path)
        assert str(e.value).count("Cannot load") == 1


def test_any_misplaced_value_is_refused_or_loads(tmp_path):
    oracle = tokenizers.Tokenizer.from_buffer(GOOD)
    oracle.enable_padding(length=20)
    oracle.enable_truncation(20)
    description = json.loads(oracle.to_str())
    description["model"]["vocab"] = {"[PAD]": 0, "[UNK]": 1, "a": 2}
    del description["added_tokens"][1:]
    outcomes = set()
    for parent, key in places(description):
        right = parent[key]
        for wrong in (None, "x", -1, 2**40, [], {}):
            parent[key] = wrong
            (tmp_path / "t.json").write_text(json.dumps(description))
            try:
                tok = Tokenizer.from_file(tmp_path / "t.json")
                outcomes.add("loaded" if pickle.loads(pickle.dumps(tok)) == tok else "changed")
            except ArrowtokError:
                outcomes.add("refused")
        parent[key] = right
    assert outcomes == {"loaded", "refused"}


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    (tmp_path / "t.json").write_bytes(b"\xef\xbb\xbf" + GOOD.replace(b"\n", b"\r\n"))
    clean = Tokenizer.from_file(FIXTURES / "wordpiece" / "tokenizer.json")
    assert Tokenizer.from_file(tmp_path / "t.json") == clean


def test_the_largest_file_is_adjustable():
    path = FIXTURES / "wordpiece" / "tokenizer.json"
    arrowtok.configure(max_tokenizer_bytes=len(GOOD) - 1)
    with pytest.raises(ArrowtokError, match=r"tokenizer\.json: .*max_tokenizer_bytes"):
        Tokenizer.from_file(path)
    arrowtok.configure(max_tokenizer_bytes=len(GOOD))
    assert len(Tokenizer.from_file(path))


def test_built_from_components():
    model = models.WordLevel({"a": 0, "b": 1, "?": 2}, unk_token="?")
    tok = Tokenizer(model, pre_tokenizer=pre_tokenizers.WhitespaceSplit())
    assert tok.encode_batch(["a B"]).to_pydict() == {
        "input_ids": [[0, 2]],
        "attention_mask": [[1, 1]],
    }
    tok.normalizer = arrowtok.normalizers.Lowercase()
    assert tok.decode_batch(tok.encode_batch(["a B"])["input_ids"]).to_pylist() == ["a b"]
    assert repr(tok) == "<arrowtok.Tokenizer: WordLevel, 3 tokens>"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Tokenizer("gpt2"), "model must be Model"),
        (
            lambda: Tokenizer(models.BPE(), normalizer=pre_tokenizers.Whitespace()),
            "normalizer must",
        ),
        (lambda: Tokenizer(models.BPE(), pretokenizer=None), "Tokenizer has no .*'pre_tokenizer'"),
        (lambda: Tokenizer(models.BPE()).encode_batch([], max_len=3), "Did you mean 'max_length'"),
        (lambda: Tokenizer.from_pretrained("x", revison="a"), "Did you mean 'revision'"),
        (lambda: Tokenizer.from_pretrained("x" * 5000), "File name too long"),
        (lambda: Tokenizer.from_pretrained("~nobody-here/x"), "No such file"),
        (lambda: Tokenizer.from_pretrained(None), "Expected a path or a name"),
        (lambda: Tokenizer.from_pretrained(FIXTURES / "bpe", revision="v1"), "is a local path"),
        (lambda: Tokenizer.from_file(FIXTURES / "bpe"), "It is a folder"),
        (lambda: Tokenizer.from_file(FIXTURES / "none.json"), "No such file"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ArrowtokError, match=cause):
        call()


def test_added_tokens_follow_a_unigram_vocabulary_with_repeats(tmp_path):
    vocab = [("<unk>", 0.0), ("a", -1.0), ("a", -2.0), ("b", -1.0)]
    oracle = tokenizers.Tokenizer(tokenizers.models.Unigram(vocab, 0))
    oracle.add_tokens(["[x]"])
    oracle.save(str(tmp_path / "tokenizer.json"))
    tok = Tokenizer.from_file(tmp_path / "tokenizer.json")
    assert tok.vocab_size == oracle.get_vocab_size(with_added_tokens=False)
    assert tok.add_tokens(["[y]"]) == oracle.add_tokens(["[y]"])
    tok.save_pretrained(tmp_path / "saved")
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "saved/tokenizer.json"))
    assert tok.encode("b[x][y]") == oracle.encode("b[x][y]").ids == [3, 4, 5]
    assert saved.encode("b[x][y]").ids == [3, 4, 5]
