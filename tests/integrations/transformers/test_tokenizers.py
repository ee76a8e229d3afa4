"""An accelerated tokenizer is transformers' own: it changes, pickles and saves as that does."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import datasets
import pytest
import tokenizers
import transformers
from datasets.fingerprint import Hasher

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Tokenize, accelerate
from tests.integrations.transformers.common import (
    EVERY_NAME,
    assert_same_on_our_engine,
    engine_calls,
    folder_of,
    fresh_pair,
    pair,
)
from tests.jobs.folders import reviews
from tests.support import FIXTURES, ROOT

TEXTS = [f"Müsli <new> {text}" for text in reviews()["text"].to_pylist()[:60]]


def set_attribute(name, value, of=lambda tok: tok):
    return lambda tok: setattr(of(tok), name, value)


def backend(tok):
    return tok.backend_tokenizer


CHANGES = {
    "add_tokens": lambda tok: tok.add_tokens(["Müsli", "kettle is"]),
    "special": lambda tok: tok.add_special_tokens({"pad_token": "<new>"}),
    "pad_token": set_attribute("pad_token", "a"),
    "padding_side": set_attribute("padding_side", "left"),
    "truncation_side": set_attribute("truncation_side", "left"),
    "add_eos_token": set_attribute("add_eos_token", True),
    "input names": set_attribute("model_input_names", ["input_ids", "token_type_ids"]),
    "splitting": set_attribute("split_special_tokens", True),
    "normalizer": set_attribute("normalizer", tokenizers.normalizers.NFD(), backend),
    "pre-tokenizer": set_attribute("pre_tokenizer", tokenizers.pre_tokenizers.Digits(), backend),
    "model": set_attribute("model", tokenizers.models.WordLevel({"a": 0}, "a"), backend),
}


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_later_changes_are_followed(name, change):
    ours, theirs = fresh_pair(name)
    if change is CHANGES["add_eos_token"]:
        ours.eos_token = theirs.eos_token = "a"
    ours(TEXTS)
    change(ours), change(theirs)
    options = {"padding": True, "truncation": True, "max_length": 40}
    ids = assert_same_on_our_engine(ours, theirs, TEXTS, **options)["input_ids"]
    assert ours.batch_decode(ids) == theirs.batch_decode(ids)


@pytest.mark.slow
def test_whispers_prefix_follows_the_language():
    ours, theirs = fresh_pair("whisper", language="french", task="transcribe")
    french = assert_same_on_our_engine(ours, theirs, TEXTS)["input_ids"][0]
    for each in (ours, theirs):
        each.set_prefix_tokens(language="german")
    german = assert_same_on_our_engine(ours, theirs, TEXTS)["input_ids"][0]
    assert ours.convert_ids_to_tokens([french[1], german[1]]) == ["<|fr|>", "<|de|>"]


def test_nllbs_languages(tmp_path):
    letters = ["<s>", "<pad>", "</s>", "<unk>", "▁", *"abcdefghijklmnopqrstuvwxyz", "<mask>"]
    model = tokenizers.models.BPE(
        {each: id for id, each in enumerate(letters)}, [], unk_token="<unk>"
    )
    tokenizers.Tokenizer(model).save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "NllbTokenizer"}')
    languages = {"src_lang": "eng_Latn", "tgt_lang": "fra_Latn"}
    autos = arrowtok.AutoTokenizer, transformers.AutoTokenizer
    ours, theirs = (auto.from_pretrained(tmp_path, **languages) for auto in autos)
    for source in ("eng_Latn", "deu_Latn"):
        ours.src_lang = theirs.src_lang = source
        result = assert_same_on_our_engine(ours, theirs, TEXTS, text_target=TEXTS)
        firsts = [result["input_ids"][0][0], result["labels"][0][0]]
        assert ours.convert_ids_to_tokens(firsts) == [source, "fra_Latn"]


@pytest.mark.parametrize("name", EVERY_NAME)
def test_it_is_of_their_class_and_saves_as_it(name, tmp_path):
    ours, theirs = fresh_pair(name)
    assert isinstance(ours, type(theirs)) and type(ours).__name__ == type(theirs).__name__
    ours(TEXTS)
    ours.save_pretrained(tmp_path / "ours"), theirs.save_pretrained(tmp_path / "theirs")
    saved = [{p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("ours", "theirs")]
    assert saved[0] == saved[1]
    assert_same_on_our_engine(type(ours).from_pretrained(tmp_path / "ours"), theirs, TEXTS)


def test_accelerate_leaves_the_original_alone():
    theirs = fresh_pair("bpe")[1]
    kind, ids = type(theirs), theirs(TEXTS)
    assert_same_on_our_engine(ours := accelerate(theirs), theirs, TEXTS)
    assert_same_on_our_engine(accelerate(ours), theirs, TEXTS)
    ours.add_tokens(["Müsli"])
    with engine_calls() as calls:
        assert (type(theirs), theirs(TEXTS), calls) == (kind, ids, [])
    with pytest.raises(ArrowtokError, match="takes a transformers tokenizer, not 'gpt2'"):
        accelerate("gpt2")


def test_every_keyword_goes_to_transformers(tmp_path):
    options = {"cache_dir": None, "use_fast": True, "token": None, "trust_remote_code": False}
    assert fresh_pair("bpe", **options, model_max_length=7)[0].model_max_length == 7
    with pytest.raises((OSError, ValueError)):
        arrowtok.AutoTokenizer.from_pretrained(tmp_path)


def test_steps_take_it():
    ours, theirs = pair("wordpiece")
    assert Tokenize(ours)({"text": TEXTS})["input_ids"] == theirs(TEXTS)["input_ids"]


def test_threads_share_it():
    ours, theirs = fresh_pair("bpe")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ours, [TEXTS] * 8)) == [theirs(TEXTS)] * 8


def test_the_fingerprint_follows_changes_but_not_use():
    ours = fresh_pair("bpe")[0]
    before = Hasher.hash(ours)
    ours(TEXTS, truncation=True, max_length=8), ours("a b " * 2000), ours("a", padding=True)
    assert Hasher.hash(ours) == before == Hasher.hash(fresh_pair("bpe")[0])
    ours.add_tokens(["Müsli"])
    assert Hasher.hash(ours) != before


SPAWNING = """
import json, sys, datasets, multiprocess, arrowtok
from datasets.fingerprint import Hasher

def tokenize(batch, tok):
    result = tok(batch["text"])
    return {"input_ids": result["input_ids"], "kind": [type(result).__name__] * len(batch["text"])}

if __name__ == "__main__":
    multiprocess.set_start_method("spawn")
    tok = arrowtok.AutoTokenizer.from_pretrained(sys.argv[1])
    dataset = datasets.Dataset.from_dict({"text": json.load(sys.stdin)})
    mapped = dataset.map(tokenize, batched=True, num_proc=2, fn_kwargs={"tok": tok})
    print(json.dumps([Hasher.hash(tok), mapped.to_dict()]))
"""


@pytest.mark.slow
def test_spawned_workers_and_the_fingerprint_in_another_process(tmp_path):
    (script := tmp_path / "script.py").write_text(SPAWNING)
    command = [sys.executable, script, folder_of("bpe")]
    printed = subprocess.check_output(command, input=json.dumps(TEXTS * 2), text=True, cwd=ROOT)
    fingerprint, mapped = json.loads(printed)
    assert mapped["input_ids"] == pair("bpe")[1](TEXTS * 2)["input_ids"]
    assert set(mapped["kind"]) == {"AcceleratedEncoding"}
    assert fingerprint == Hasher.hash(arrowtok.AutoTokenizer.from_pretrained(folder_of("bpe")))


def test_pickles_and_forked_workers():
    ours, theirs = pair("wordpiece")
    assert_same_on_our_engine(pickle.loads(pickle.dumps(ours)), theirs, TEXTS)
    dataset = datasets.Dataset.from_dict({"text": TEXTS * 2})
    mapped = dataset.map(lambda batch: ours(batch["text"]), batched=True, num_proc=2)
    assert mapped[:]["input_ids"] == theirs(TEXTS * 2)["input_ids"]


def test_a_tokenizer_in_python_is_returned_with_one_warning():
    with pytest.warns(
        ArrowtokWarning, match="SpeechT5Tokenizer is not accelerated, because"
    ) as got:
        tok = arrowtok.AutoTokenizer.from_pretrained(FIXTURES / "speecht5")
    assert sum(each.category is ArrowtokWarning for each in got) == 1
    assert tok(TEXTS) == transformers.AutoTokenizer.from_pretrained(FIXTURES / "speecht5")(TEXTS)


class Upper:
    def normalize(self, text):
        text.uppercase()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda b: setattr(b.model, "dropout", 1.0), "at random"),
        (
            lambda b: setattr(b, "normalizer", tokenizers.normalizers.Normalizer.custom(Upper())),
            "JSON",
        ),
    ],
)
def test_a_change_that_cannot_be_followed_gets_one_warning(change, cause):
    ours, theirs = fresh_pair("bpe")
    change(backend(ours)), change(backend(theirs))
    with pytest.warns(ArrowtokWarning, match=f"is not accelerated.*{cause}"):
        assert ours(TEXTS) == theirs(TEXTS)
    assert ours(TEXTS) == theirs(TEXTS)
    with pytest.warns(ArrowtokWarning, match=cause):
        assert accelerate(theirs) is theirs


def test_without_transformers_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ArrowtokError, match=r"arrowtok\[transformers\]"):
        arrowtok.AutoTokenizer.from_pretrained("fixtures/bpe")


def test_a_model_of_the_same_size_is_noticed():
    ours, theirs = fresh_pair("wordpiece")
    before = ours(TEXTS), Hasher.hash(ours)
    for each in (ours, theirs):
        vocabulary = backend(each).get_vocab(False)
        vocabulary["new"] = vocabulary.pop("it")
        backend(each).model = tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]")
    assert assert_same_on_our_engine(ours, theirs, TEXTS) != before[0]
    assert Hasher.hash(ours) != before[1]


HISTORIES = {
    "special, then not": lambda t: (t.add_tokens(["<new>"], True), t.add_tokens(["<new>"])),
    "not, then special": lambda t: (t.add_tokens(["<NEW>"]), t.add_tokens(["<NEW>"], True)),
    "alike": lambda t: t.add_tokens(["Müsli", "MÜSLI"]),
    "normalizer after": lambda t: (
        t.add_tokens(["Müsli"]),
        setattr(backend(t).normalizer, "lowercase", False),
    ),
}


@pytest.mark.filterwarnings("ignore:.*is not accelerated:arrowtok.ArrowtokWarning")
@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
@pytest.mark.parametrize("split", [False, True])
def test_added_tokens_that_the_backend_remembers_otherwise(history, split):
    history(ours := fresh_pair("wordpiece")[0])
    ids = ours(TEXTS, split_special_tokens=split)["input_ids"]
    assert ids == [ours(text, split_special_tokens=split)["input_ids"] for text in TEXTS]
    assert ours.batch_decode(ids, True) == [ours.decode(row, True) for row in ids]


def test_a_class_in_a_script_counts_by_its_code():
    def fingerprint(method):
        code = f"class Own(Base):\n    def clean(self, text):\n        return text.{method}()"
        exec(code, script := {"__name__": "__main__", "Base": transformers.PreTrainedTokenizerFast})
        return Hasher.hash(accelerate(script["Own"].from_pretrained(folder_of("bpe"))))

    assert fingerprint("lower") != fingerprint("upper")


def test_a_subclass_of_ours_stays_itself():
    class Own(type(pair("bpe")[0])):
        pass

    own = Own.from_pretrained(folder_of("bpe"))
    assert type(own) is type(accelerate(own)) is Own
    assert_same_on_our_engine(own, pair("bpe")[1], TEXTS)


def test_the_last_calls_truncation_is_saved_as_in_transformers():
    ours, theirs = fresh_pair("bpe")
    for each in (ours, theirs):
        each("a", truncation=True, max_length=5), each(TEXTS)
    assert backend(ours).to_str() == backend(theirs).to_str()
