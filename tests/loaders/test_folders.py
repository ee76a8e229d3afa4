import inspect
import json
import shutil

import pytest
import tokenizers
import transformers

from arrowtok import ArrowtokError, Tokenizer
from arrowtok.loaders.class_defaults import BY_CLASS
from tests.support import FIXTURES, hub_folder, reference_file
from tests.tokenizer.common import TEXTS, auto, folder_of, ids, ours, theirs

MODELS = [
    "bpe",
    "wordpiece",
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-cased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
    "openai/whisper-tiny",
]
SETTINGS = [
    *("special_tokens_map", "vocab_size", "model_max_length", "model_input_names"),
    *("padding_side", "truncation_side", "clean_up_tokenization_spaces", "chat_template"),
    *("pad_token_id", "eos_token_id", "bos_token_id", "unk_token_id", "mask_token_id"),
]


def settings_of(tok):
    return {name: getattr(tok, name) for name in SETTINGS} | {"len": len(tok)}


def folder_with(tmp_path, source, *, without=(), **files):
    """A copy of `source`, with a JSON file for each keyword."""
    folder = tmp_path / "folder"
    shutil.copytree(folder_of(source), folder, ignore=shutil.ignore_patterns(*without))
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_settings_are_those_of_transformers(name):
    assert settings_of(ours(name)) == settings_of(theirs(name))
    flagged = {id for id, token in theirs(name).added_tokens_decoder.items() if token.special}
    assert set(ours(name).all_special_ids) == {*theirs(name).all_special_ids, *flagged}


@pytest.mark.newest
def test_class_defaults_are_those_of_transformers():
    classes = {name.lower(): name for name in dir(transformers) if name.endswith("Tokenizer")}
    mapping = transformers.models.auto.tokenization_auto.TOKENIZER_MAPPING_NAMES
    by_type = {kind.replace("-", "").replace("_", ""): name for kind, name in mapping.items()}
    for name, defaults in BY_CLASS.items():
        cls = getattr(transformers, classes.get(f"{name}tokenizer") or by_type[name])
        assumed = {
            role: parameter.default
            for base in reversed(cls.__mro__)
            for role, parameter in inspect.signature(base.__init__).parameters.items()
            if role in cls.SPECIAL_TOKENS_ATTRIBUTES and parameter.default is not None
        }
        assert defaults.special_tokens == assumed, name
        assert defaults.type_ids == ("token_type_ids" in cls.model_input_names), name
        assert (defaults.padding_side or "right") == cls.padding_side, name


def test_the_models_config_names_what_nothing_else_does(tmp_path):
    end, pad = ours("bpe").eos_token_id, ours("bpe").pad_token_id
    config = {"model_type": "new", "eos_token_id": end, "pad_token_id": pad, "bos_token_id": 100}
    folder = folder_with(tmp_path, "bpe", config=config, tokenizer_config={"pad_token": None})
    assert Tokenizer.from_pretrained(folder).special_tokens_map == {"eos_token": "<|endoftext|>"}


@pytest.mark.newest
def test_older_companion_files(tmp_path):
    size = len(ours("bpe"))
    folder = folder_with(
        tmp_path,
        "bpe",
        tokenizer_config={"tokenizer_class": "PreTrainedTokenizerFast", "max_len": 77},
        special_tokens_map={
            "pad_token": "<new pad>",
            "bos_token": {"content": "<start>", "lstrip": True, "normalized": False},
            "additional_special_tokens": ["<x>"],
        },
        added_tokens={"<new pad>": size + 1, "kettle": size},
    )
    tok, oracle = Tokenizer.from_pretrained(folder), auto(folder)
    assert settings_of(tok) == settings_of(oracle)
    text = "a <start> kettle<x><new pad>"
    assert tok(text) == oracle(text)


@pytest.mark.newest
def test_roles_of_a_models_own_and_named_templates(tmp_path):
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "extra_special_tokens": {"image_token": "<image>"},
        "eos_token": {"__type": "AddedToken", "content": "<|im_end|>"},
        "add_bos_token": False,
        "padding_side": "left",
        "chat_template": [{"name": "default", "template": "A"}, {"name": "rag", "template": "B"}],
    }
    folder = folder_with(tmp_path, "bpe", tokenizer_config=config)
    assert settings_of(Tokenizer.from_pretrained(folder)) == settings_of(auto(folder))
    (folder / "chat_template.jinja").write_bytes(b"C\r\nD")
    assert Tokenizer.from_pretrained(folder).chat_template == auto(folder).chat_template == "C\nD"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"padding_side": "top"}, "padding_side must be 'left' or 'right'"),
        ({"model_max_length": "long"}, "model_max_length must be"),
        ({"pad_token": 3}, "A special token must be str"),
        ({"chat_template": 3}, "A chat template must be"),
        ({"model_input_names": "input_ids"}, "must be a list of strings"),
        ({"split_special_tokens": True}, "split_special_tokens is not supported"),
        ([], r"tokenizer_config\.json: It must hold a JSON object"),
    ],
)
def test_a_damaged_config(tmp_path, config, cause):
    with pytest.raises(ArrowtokError, match=f"^Cannot load .*folder.*{cause}"):
        Tokenizer.from_pretrained(folder_with(tmp_path, "bpe", tokenizer_config=config))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "openai-community/gpt2",
        "FacebookAI/roberta-base",
        "distilbert/distilbert-base-uncased",
        "google-bert/bert-base-cased",
    ],
)
def test_folders_without_tokenizer_json(tmp_path, name):
    folder = folder_with(tmp_path, name, without=["tokenizer.json"])
    tok, oracle = Tokenizer.from_pretrained(folder), auto(folder)
    assert settings_of(tok) == settings_of(oracle)
    options = {"return_offsets_mapping": True, "return_special_tokens_mask": True}
    assert tok(TEXTS, TEXTS[::-1], **options) == oracle(TEXTS, TEXTS[::-1], **options)
    assert tok.batch_decode(ids(tok)) == oracle.batch_decode(ids(tok))


def test_a_class_whose_pipeline_is_unknown_is_refused(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\na\n")
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "BertJapaneseTokenizer"}')
    with pytest.raises(ArrowtokError, match=r"class \(bertjapanese\) .* not supported"):
        Tokenizer.from_pretrained(tmp_path)


def test_subfolder_and_file():
    assert Tokenizer.from_pretrained(FIXTURES, subfolder="bpe") == ours("bpe")
    file = FIXTURES / "bpe" / "tokenizer.json"
    assert Tokenizer.from_pretrained(str(file)) == Tokenizer.from_file(file)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["FacebookAI/roberta-base", "openai-community/gpt2", "google-bert/bert-base-cased"]
)
def test_add_prefix_space_for_words(name):
    tok = Tokenizer.from_pretrained(hub_folder(name), add_prefix_space=True)
    oracle = auto(hub_folder(name), add_prefix_space=True)
    options = {"is_split_into_words": True, "return_offsets_mapping": True}
    words = [["Ada", "Lovelace", "wrote", "."], ["unbelievably"]]
    assert tok(words, **options) == oracle(words, **options)


def test_add_prefix_space_with_metaspace_and_where_it_cannot_work(tmp_path):
    oracle = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "▁a": 1}, unk_token="a"))
    oracle.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
    oracle.save(path := str(tmp_path / "tokenizer.json"))
    assert Tokenizer.from_file(path, add_prefix_space=False).encode("a a") == [0, 1]
    assert Tokenizer.from_file(path, add_prefix_space=True) == Tokenizer.from_file(path)
    oracle.pre_tokenizer = tokenizers.pre_tokenizers.Digits()
    oracle.save(path)
    with pytest.raises(ArrowtokError, match="add_prefix_space=True is not supported"):
        Tokenizer.from_file(path, add_prefix_space=True)


def test_add_prefix_space_with_a_sentencepiece_model():
    path = reference_file("test_sentencepiece_with_bytefallback.model")
    assert Tokenizer.from_file(path, add_prefix_space=True) == Tokenizer.from_file(path)
    tok = Tokenizer.from_file(path, add_prefix_space=False)
    assert "".join(tok.tokenize("a b")) == "a▁b"
    assert tok.decode(tok.encode("a b")) == "a b"
