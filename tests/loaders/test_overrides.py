"""The keywords of `from_pretrained`, against AutoTokenizer given the same."""

import json
import shutil

import pytest
import tokenizers

from arrowtok import ArrowtokError, ArrowtokWarning, Tokenizer, families
from tests.support import FIXTURES, hub_folder
from tests.tokenizer.common import TEXTS, auto, folder_of, ours

GPT2, ROBERTA = "openai-community/gpt2", "FacebookAI/roberta-base"
BERT, T5 = "google-bert/bert-base-cased", "google-t5/t5-small"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_what_example_scripts_pass_changes_nothing():
    usual = dict.fromkeys(("cache_dir", "token", "revision", "padding_side", "do_lower_case"))
    for more in ({"use_fast": False, "trust_remote_code": True}, {"trust_remote_code": False}):
        assert Tokenizer.from_pretrained(FIXTURES / "bpe", **usual, **more) == ours("bpe")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        (GPT2, {"pad_token": "<pad>", "bos_token": "<s>", "padding_side": "left"}),
        (GPT2, {"pad_token": "<|endoftext|>", "add_bos_token": True}),
        (GPT2, {"eos_token": "<end>", "pad_token": "!", "add_eos_token": True}),
        (GPT2, {"pad_token": "<p>", "additional_special_tokens": ["<mask>", "kettle"]}),
        (GPT2, {"pad_token": "<p>", "extra_special_tokens": {"image_token": "<mask>"}}),
        (GPT2, {"pad_token": tokenizers.AddedToken("<mask>", lstrip=True), "unk_token": None}),
        (SMOL, {"add_bos_token": True, "add_eos_token": True, "chat_template": "{{ 1 }}"}),
        (BERT, {"model_max_length": 9, "truncation_side": "left"}),
        (BERT, {"do_lower_case": True}),
        (BERT, {"strip_accents": True, "tokenize_chinese_chars": False}),
        (BERT, {"model_input_names": ["input_ids"], "clean_up_tokenization_spaces": True}),
        (ROBERTA, {"add_prefix_space": True, "model_max_length": 12}),
    ],
)
def test_as_transformers_does(tmp_path, name, keywords):
    tok, live = (load(folder_of(name), **keywords) for load in (Tokenizer.from_pretrained, auto))
    options = {"padding": True, "truncation": True, "return_token_type_ids": True}
    assert tok(TEXTS, **options) == live(TEXTS, **options)
    assert tok(TEXTS, TEXTS[::-1], **options) == live(TEXTS, TEXTS[::-1], **options)
    for attribute in ("special_tokens_map", "vocab", "chat_template", "model_input_names"):
        assert getattr(tok, attribute) == getattr(live, attribute)
    assert tok.name_or_path == live.name_or_path
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path) == tok


@pytest.mark.slow
def test_an_end_that_is_not_mentioned_stays_and_so_do_offsets():
    usual, options = ours(ROBERTA), {"return_offsets_mapping": True}
    tok = Tokenizer.from_pretrained(folder_of(ROBERTA), add_eos_token=False)
    expected = {key: row[:-1] for key, row in usual(TEXTS[0], **options).items()}
    assert tok(TEXTS[0], **options) == expected
    assert Tokenizer.from_pretrained(folder_of(ROBERTA), add_bos_token=True) == usual


@pytest.mark.slow
def test_a_folder_with_only_a_sentencepiece_model(tmp_path):
    shutil.copy(hub_folder(T5) / "spiece.model", tmp_path)
    config = tmp_path / "tokenizer_config.json"
    keywords = {"legacy": False, "add_eos_token": False, "pad_token": "<p>"}
    config.write_text(json.dumps({"tokenizer_class": "T5Tokenizer"}))
    tok = Tokenizer.from_pretrained(tmp_path, **keywords)
    config.write_text(json.dumps({"tokenizer_class": "T5Tokenizer", **keywords}))
    assert tok == Tokenizer.from_pretrained(tmp_path)


def test_speecht5_normalizes_from_its_own_folder_and_from_a_saved_one(tmp_path):
    tok = Tokenizer.from_pretrained(FIXTURES / "speecht5", normalize=True)
    assert tok.encode("2 cats") == auto(FIXTURES / "speecht5", normalize=True).encode("2 cats")
    tok.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path, normalize=False) == ours("speecht5") != tok


def test_ernie_m_lowercases():
    files = (FIXTURES / "ernie-m" / name for name in ("vocab.txt", "sentencepiece.bpe.model"))
    expected = families.ernie_m(*files, do_lower_case=True).tokenize("It Works")
    tok = Tokenizer.from_pretrained(FIXTURES / "ernie-m", do_lower_case=True)
    assert tok.tokenize("It Works") == expected != ours("ernie-m").tokenize("It Works")


def test_a_lone_file_takes_them_too():
    keywords = {"eos_token": "<e>", "add_eos_token": True, "model_max_length": 3}
    tok = Tokenizer.from_pretrained(FIXTURES / "bpe/tokenizer.json", **keywords)
    assert tok.encode(TEXTS[0], truncation=True) == [
        *ours("bpe").encode(TEXTS[0])[:2],
        len(tok) - 1,
    ]


def test_a_repository_s_own_code_is_not_run(tmp_path):
    shutil.copy(FIXTURES / "bpe/tokenizer.json", tmp_path)
    (tmp_path / "own.py").write_text("raise SystemExit")
    config = {"auto_map": {"AutoTokenizer": ["own.Own", None]}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    with pytest.warns(ArrowtokWarning, match="runs no such code"):
        tok = Tokenizer.from_pretrained(tmp_path, trust_remote_code=True)
    assert tok == Tokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("name", "keywords", "cause"),
    [
        ("bpe", {"paddingside": "left"}, "no option 'paddingside'. Did you mean 'padding_side'"),
        ("bpe", {"cachedir": "a"}, "Did you mean 'cache_dir'"),
        ("bpe", {"cache_dir": 3}, "cache_dir must be"),
        ("bpe", {"padding_side": "top"}, "padding_side must be 'left' or 'right'"),
        ("bpe", {"model_max_length": 0}, "model_max_length must be at least 1"),
        ("bpe", {"pad_token": 0}, "pad_token must be a token's text"),
        ("bpe", {"additional_special_tokens": "<a>"}, "additional_special_tokens must be list"),
        ("bpe", {"local_files_only": True, "force_download": True}, "cannot be used with"),
        ("bpe", {"normalize": True}, "normalize is not supported for this tokenizer"),
        ("bpe", {"do_lower_case": True}, "do_lower_case is not supported for this tokenizer"),
        ("bpe", {"bos_token": None, "add_bos_token": True}, "needs the bos_token"),
        ("wordpiece", {"add_eos_token": False}, r"add_eos_token is not .* has \[SEP\] there"),
        ("wordpiece/tokenizer.json", {"legacy": False}, "legacy is not supported"),
    ],
)
def test_refusals(name, keywords, cause):
    with pytest.raises(ArrowtokError, match=cause):
        Tokenizer.from_pretrained(FIXTURES / name, **keywords)
