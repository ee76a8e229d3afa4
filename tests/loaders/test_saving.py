import json
import shutil

import pytest
import tokenizers

from arrowtok import AddedToken, ArrowtokError, Tokenizer, models, normalizers
from tests.support import FIXTURES, hub_folder, reference_file
from tests.tokenizer.common import TEXTS, auto, ids, ours


def edited(name):
    tok = ours(name)
    tok.add_tokens(["kettle works", AddedToken("quiet", single_word=True, lstrip=True)])
    tok.add_special_tokens({"pad_token": "<new>", "additional_special_tokens": ["<x>"]})
    tok.padding_side = tok.truncation_side = "left"
    tok.model_max_length, tok.clean_up_tokenization_spaces = 20, True
    return tok


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bpe", "wordpiece", "google-t5/t5-small"])
def test_every_library_reads_the_same_ids(tmp_path, name):
    tok = edited(name)
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path) == tok
    assert json.loads((tmp_path / "arrowtok.json").read_bytes()) == {"version": 1}
    oracle = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [each.ids for each in oracle.encode_batch(TEXTS)] == ids(tok)
    live, options = auto(tmp_path), {"padding": True, "truncation": True}
    assert live(TEXTS, TEXTS, **options) == tok(TEXTS, TEXTS, **options)
    assert live.special_tokens_map == tok.special_tokens_map
    assert set(live.all_special_ids) == set(tok.all_special_ids)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert-base-cased", "bert-base-multilingual-cased"])
def test_wordpiece_saves_the_vocab_txt_that_was_published(tmp_path, name):
    edited(f"google-bert/{name}").save_pretrained(tmp_path)
    published = hub_folder(f"google-bert/{name}") / "vocab.txt"
    assert (tmp_path / "vocab.txt").read_bytes() == published.read_bytes()


def test_vocab_txt_keeps_ids_across_a_gap_or_is_left_out(tmp_path):
    vocab = {"[UNK]": 0, "a": 1, "##b": 3}
    Tokenizer(models.WordPiece(vocab)).save_pretrained(tmp_path)
    assert tokenizers.models.WordPiece.read_file(str(tmp_path / "vocab.txt")) == vocab
    Tokenizer(models.WordPiece(vocab | {"\n": 2})).save_pretrained(tmp_path / "other")
    assert not (tmp_path / "other/vocab.txt").exists()


def test_stored_padding_and_truncation_survive(tmp_path):
    tok = Tokenizer.from_file(reference_file("char-wordlevel.tokenizer.json"))
    tok.pad_token, tok.padding_side = None, "left"
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path) == tok
    assert len(ids(Tokenizer.from_pretrained(tmp_path), ["a"])[0]) == 64


def test_nothing_that_the_folder_held_before_shows_through(tmp_path):
    earlier = ours("bpe")
    earlier.chat_template = {"default": "A", "tool_use": "B"}
    earlier.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "bert", "eos_token_id": 1}')
    (tmp_path / "special_tokens_map.json").write_text('{"bos_token": "<old>"}')
    (tmp_path / "added_tokens.json").write_text('{"<old>": 9999}')
    tok = ours("wordpiece")
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path) == tok
    assert auto(tmp_path).get_vocab() == tok.get_vocab()


@pytest.mark.parametrize(
    "templates", ["A\n", "A\r\nB", {"default": "A", "tool_use": "ü"}, {"rag": "A"}, {"../up": "A"}]
)
def test_chat_templates(tmp_path, templates):
    tok = ours("bpe")
    tok.chat_template = templates
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path).chat_template == templates
    assert auto(tmp_path).chat_template == templates


def test_an_ordinary_token_in_a_role_does_not_start_to_split_text(tmp_path):
    tok = ours("bpe")
    tok.pad_token = "e"
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path) == tok
    assert auto(tmp_path)(TEXTS) == tok(TEXTS)


def test_what_only_arrowtok_can_do_opens_nowhere_else(tmp_path):
    tok = ours("wordpiece")
    tok.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    tok.normalizer = normalizers.Sequence([normalizers.EnglishNumbers(), tok.normalizer])
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path) == tok
    with pytest.raises(Exception, match="only arrowtok can open"):
        tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    with pytest.raises(Exception, match="only arrowtok can open"):
        auto(tmp_path)
    with pytest.raises(ArrowtokError, match="no equivalent of EnglishNumbers"):
        tok.to_transformers()
    with pytest.raises(ArrowtokError, match="Load their folder"):
        Tokenizer.from_file(tmp_path / "tokenizer.json")


def test_a_stored_folder_of_version_1():
    tok = Tokenizer.from_pretrained(FIXTURES / "saved-v1")
    assert tok.encode_batch(["Ab<|end|>", "ab ab abab"], padding=True).to_pydict() == {
        "input_ids": [[2, 2, 3, 10], [3, 4, 4, 3]],
        "attention_mask": [[0, 0, 1, 1], [1, 1, 1, 1]],
    }
    assert (tok.eos_token, tok.model_max_length) == ("<|end|>", 32)
    assert tok.apply_chat_template([{"role": "user", "content": "ab"}])["input_ids"] == [3, 10]


def test_a_later_version_and_a_stale_pipeline_are_refused(tmp_path):
    shutil.copytree(FIXTURES / "saved-v1", tmp_path, dirs_exist_ok=True)
    live = auto(tmp_path)
    live.add_tokens("new")
    live.save_pretrained(tmp_path)
    with pytest.raises(ArrowtokError, match=r"tokenizer\.json was changed"):
        Tokenizer.from_pretrained(tmp_path)
    (tmp_path / "arrowtok.json").write_text('{"version": 2}')
    with pytest.raises(ArrowtokError, match="has version 2"):
        Tokenizer.from_pretrained(tmp_path)


def test_saving_follows_no_link_and_reports_failure(tmp_path):
    (tmp_path / "blob").write_text("in the cache")
    (tmp_path / "tokenizer.json").symlink_to("blob")
    ours("bpe").save_pretrained(tmp_path)
    assert (tmp_path / "blob").read_text() == "in the cache"
    with pytest.raises(ArrowtokError, match=r"Cannot save to .*blob"):
        ours("bpe").save_pretrained(tmp_path / "blob")
