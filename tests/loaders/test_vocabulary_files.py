import json

import pytest

from arrowtok import ArrowtokError, Tokenizer
from tests.support import hub_folder
from tests.tokenizer.common import TEXTS, auto, ids, ours

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "\u2028", "\x1c", "b", "##b"]
VOCABULARY = {"a": 0, "b": 1, "Ġ": 2, "#": 3, "ab": 4, "Ġab": 5, "##": 6, "<|endoftext|>": 7}
MERGES = "#version: 0.2\na b\nĠ ab\n# #\n"


@pytest.mark.parametrize(
    "name", ["distilbert/distilbert-base-uncased", "google-bert/bert-base-cased"]
)
def test_vocab_txt_is_cased_if_its_words_are(name):
    tok = Tokenizer.from_file(hub_folder(name) / "vocab.txt")
    assert ids(tok, TEXTS, TEXTS) == ids(ours(name), TEXTS, TEXTS)


def test_vocab_json_finds_its_merges():
    name = "openai-community/gpt2"
    tok = Tokenizer.from_file(hub_folder(name) / "vocab.json")
    assert ids(tok) == ids(ours(name))
    assert tok.eos_token_id == 50256


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(WORDS),
        "\n".join(WORDS) + "\n",
        "\n".join(WORDS) + "\n\n\n",
        " \n".join(WORDS),
        "\r".join(WORDS),
        "\ufeff" + "\r\n".join(WORDS) + "\r\n",
    ],
)
def test_vocab_txt_as_editors_save_it(tmp_path, text):
    (tmp_path / "vocab.txt").write_bytes(text.encode())
    tok = Tokenizer.from_file(tmp_path / "vocab.txt")
    assert (tok.encode("A bb c"), tok.pad_token_id) == ([2, 5, 8, 9, 1, 3], 0)
    assert tok.convert_ids_to_tokens([5, 9]) == ["a", "##b"]


def test_special_tokens_that_vocab_txt_lacks_are_appended_as_transformers_does(tmp_path):
    (tmp_path / "vocab.txt").write_text("a\n[UNK]\nb\n")
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    assert Tokenizer.from_pretrained(tmp_path).get_vocab() == auto(tmp_path).get_vocab()
    assert Tokenizer.from_pretrained(tmp_path)("a", "B") == auto(tmp_path)("a", "B")


def test_a_repeated_line_leaves_no_two_tokens_with_one_id(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\na\na\nb\n")
    tok = Tokenizer.from_file(tmp_path / "vocab.txt")
    assert list(tok.get_vocab().values()) == [0, 2, 3, 4, 5, 6, 7]
    tok.save_pretrained(tmp_path / "saved")
    assert auto(tmp_path / "saved").get_vocab() == tok.get_vocab()


@pytest.mark.parametrize("text", ["a 12\nb 7\n", "[UNK]\t0\na\t1\n"])
def test_other_text_files_are_not_taken_for_vocab_txt(tmp_path, text):
    (tmp_path / "vocab.txt").write_bytes(text.encode())
    with pytest.raises(ArrowtokError, match=r"vocab\.txt: No line is \[UNK\]"):
        Tokenizer.from_file(tmp_path / "vocab.txt")


def byte_level(tmp_path, merges, vocabulary=VOCABULARY):
    (tmp_path / "encoder.json").write_text(json.dumps(vocabulary))
    (tmp_path / "vocab.bpe").write_bytes(merges.encode())
    return Tokenizer.from_file(tmp_path / "encoder.json", merges=tmp_path / "vocab.bpe")


@pytest.mark.parametrize(
    "merges",
    [
        MERGES,
        MERGES.strip(),
        MERGES.replace("\n", "\r"),
        MERGES.partition("\n")[2],
        "\ufeff" + MERGES.replace("\n", " \r\n\r\n"),
    ],
)
def test_merges_as_editors_save_them(tmp_path, merges):
    assert byte_level(tmp_path, merges).encode("ab ab##<|endoftext|>") == [4, 5, 6, 7]


def test_faults_in_vocab_json_and_merges(tmp_path):
    with pytest.raises(ArrowtokError, match=r"vocab\.bpe: Line 3 is not two tokens"):
        byte_level(tmp_path, "#version: 0.2\na b\na b 12\n")
    with pytest.raises(ArrowtokError, match="'ba'"):
        byte_level(tmp_path, "b a\n")
    with pytest.raises(ArrowtokError, match="not byte-level like GPT-2's"):
        byte_level(tmp_path, MERGES, VOCABULARY | {"a</w>": 8})
    with pytest.raises(ArrowtokError, match="The id of 'model' must be a whole number"):
        byte_level(tmp_path, MERGES, VOCABULARY | {"model": "8"})
    (tmp_path / "encoder.json").write_text(json.dumps(VOCABULARY))
    with pytest.raises(ArrowtokError, match="vocabulary alone"):
        Tokenizer.from_file(tmp_path / "encoder.json")
