"""`show`, `verify` and `train`."""

import base64
import json
import re
import sys
from pathlib import Path

import pytest
import tokenizers

from arrowtok import Tokenizer
from tests.cli.common import REVIEWS, TEXTS, facts, ids_of, write_jsonl
from tests.loaders.test_tekken import small
from tests.support import hub_folder


def test_show_prints_text_not_stand_ins(arrowtok):
    tokens, count = arrowtok("show --tokenizer fixtures/bpe", "It is 中\n").splitlines()
    texts, ids = zip(*(cell.split(" ") for cell in tokens.split("  ")), strict=True)
    assert "".join(texts) == r"It␣is␣\xe4\xb8\xad\n"
    assert [list(map(int, ids))] == ids_of("bpe", ["It is 中\n"])
    assert count == f"{len(ids)} tokens"


def test_show_applies_the_template_and_no_padding(arrowtok):
    assert arrowtok("show a --tokenizer fixtures/wordpiece").startswith("[CLS] 2  a ")
    assert arrowtok("show a --tokenizer fixtures/characters").endswith("\n1 token\n")


def test_show_refuses_bytes_that_are_not_text(refused):
    assert "surrogate" in refused("show --tokenizer fixtures/bpe", "\udcff")


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("bpe", "tokenizers"),
        ("wordpiece/tokenizer.json", "tokenizers"),
        ("characters", "tokenizers"),
        ("ernie-m/vocab.txt", "tokenizers"),
        ("speecht5/spm_char.model", "sentencepiece"),
    ],
)
def test_verify_finds_no_difference(arrowtok, name, library):
    printed = arrowtok(f"verify {REVIEWS} --tokenizer fixtures/{name} --rows 40")
    assert printed.startswith(f"No difference from {library}")
    assert ": 40 rows, " in printed


def test_verify_a_rank_file(arrowtok):
    tokens = [*(bytes([byte]) for byte in range(256)), b"th", b"the"]
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))
    Path("ranks").write_bytes(b"".join(lines))
    assert "from tiktoken" in arrowtok(f"verify {REVIEWS} --tokenizer ranks --pattern", r"\S+|\s+")


def test_verify_shows_the_first_difference(attempt):
    # The configuration adds a token that tokenizer.json, and so the reference, does not have.
    config = Path("fixtures/bpe/tokenizer_config.json")
    added = {"added_tokens_decoder": {"600": {"content": "zebra", "special": False}}}
    config.write_text(json.dumps(json.loads(config.read_text()) | added))
    write_jsonl("in.jsonl", [{"meta": {"body": text}} for text in ("a horse", "a zebra")])
    status, out, _ = attempt("verify in.jsonl --tokenizer fixtures/bpe --column meta.body")
    assert status == 1
    assert "in.jsonl, line 2 differs from tokenizers" in out
    assert facts(out)["Text"] == "a zebra"
    assert facts(out)["arrowtok"].endswith("zebra 600")


@pytest.mark.slow
def test_verify_notes_where_auto_tokenizer_differs_and_still_passes(arrowtok):
    folder = hub_folder("HuggingFaceTB/SmolLM2-135M-Instruct")
    write_jsonl("in.jsonl", [{"text": text} for text in ("a horse", "a\n\n1", "b\n\n2")])
    printed = arrowtok("verify in.jsonl --tokenizer", folder)
    assert printed.startswith("No difference from tokenizers")
    assert re.search(r"gives other ids in 2 of 3 rows, first .*in\.jsonl, line 2\.", printed)
    assert facts(printed)["AutoTokenizer"] != facts(printed)["arrowtok"]


@pytest.mark.slow
def test_verify_says_whether_it_compared_with_auto_tokenizer(arrowtok, monkeypatch):
    def note(name):
        return arrowtok(f"verify {REVIEWS} --rows 9 --tokenizer {name}").splitlines()[-1]

    assert note("fixtures/bpe").endswith("gives the same ids.")
    Path("tekken.json").write_text(small())
    assert note("tekken.json").endswith(
        "AutoTokenizer. It takes a folder or a Hub model, not a file."
    )
    Path("fixtures/wordpiece/tokenizer_config.json").write_text('{"added_tokens_decoder": null}')
    assert note("fixtures/wordpiece").startswith("Not compared with AutoTokenizer. It fails with")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "transformers", None)
        assert "Not compared with AutoTokenizer. That needs transformers" in note("fixtures/bpe")


def test_verify_never_passes_on_nothing(refused):
    Path("empty.csv").write_text("text\n")
    assert "no rows" in refused("verify empty.csv --tokenizer fixtures/bpe")
    assert "nothing to compare" in refused(f"verify {REVIEWS} --tokenizer fixtures/ernie-m")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["bpe", "wordpiece", "unigram", "wordlevel"])
def test_train_saves_what_tokenizers_opens(arrowtok, model):
    size = 300 if model == "bpe" else 150
    shown = facts(arrowtok(f"train {REVIEWS} --model {model} --vocab-size {size} --output new"))
    ours, theirs = (
        Tokenizer.from_pretrained("new"),
        tokenizers.Tokenizer.from_file("new/tokenizer.json"),
    )
    assert len(ours) == size
    expected = [each.ids for each in theirs.encode_batch(TEXTS)]
    assert ours.encode_batch(TEXTS)["input_ids"].to_pylist() == expected
    held_out = TEXTS[99::100]
    tokens = sum(map(len, theirs.encode_batch(held_out, add_special_tokens=False)))
    assert shown["Bytes per token"] == f"{len(''.join(held_out).encode()) / tokens:.2f}"


def test_held_out_rows_are_not_trained_on(arrowtok):
    write_jsonl("in.jsonl", [{"meta": {"body": text}} for text in ["seen"] * 99 + ["unseen"]])
    command = "train in.jsonl --column meta.body --model wordlevel --vocab-size 9 --output new"
    assert facts(arrowtok(command))["Unknown tokens"] == "100.00%"
    arrowtok(f"{command} --no-held-out --overwrite")
    assert "unseen" in Tokenizer.from_pretrained("new").get_vocab()


def test_train_like_another(arrowtok):
    old = Tokenizer.from_pretrained("fixtures/bpe")
    arrowtok("train fixtures/articles.jsonl --like fixtures/bpe --output same-size")
    arrowtok(
        "train fixtures/articles.jsonl --like fixtures/bpe --extend --vocab-size 650 --output more"
    )
    new, extended = map(Tokenizer.from_pretrained, ("same-size", "more"))
    assert (len(new), new.chat_template) == (600, old.chat_template)
    assert new.get_vocab() != old.get_vocab()
    assert len(extended) == 650
    assert extended.get_vocab().items() > old.get_vocab().items()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--model bpe", "--vocab-size"),
        ("--model bpe --vocab-size 5", "need 258"),
        ("--model bpe --vocab-size 300 --extend", "needs --like"),
        ("--model unigram --like fixtures/bpe", "BPE model, not unigram"),
        ("--like fixtures/bpe --column label", "not text"),
        ("--like fixtures/bpe --output fixtures/bpe", "not an empty folder"),
        ("--like fixtures/bpe --output memory://new", "local folder"),
        ("--like fixtures/bpe --max-tokenizer-bytes 9", "limit of 9 bytes"),
    ],
)
def test_train_refuses(refused, flags, cause):
    assert cause in refused(f"train {REVIEWS} --output new {flags}")
    assert not Path("new").exists()


def test_train_on_an_empty_corpus(refused):
    Path("empty.csv").write_text("text\n")
    assert "no words" in refused("train empty.csv --model bpe --vocab-size 300 --output new")
