"""Each file in recipes/, against an oracle."""

import csv
import json
from collections import Counter
from itertools import chain
from pathlib import Path

import datasets
import numpy as np
import pytest
import sentencepiece
import tokenizers
from transformers import AutoTokenizer

from arrowtok import Tokenizer
from tests.cli.common import TEXTS, columns, facts, ids_of, oracle, read_jsonl
from tests.support import FIXTURES, ROOT, hub_folder

ARTICLES = read_jsonl(FIXTURES / "articles.jsonl")
EOS = 0


@pytest.fixture
def example(request, arrowtok):
    """Runs the recipe that the test is named after, and gives its folder and summary."""
    name = request.node.name.removeprefix("test_").replace("_", "-")

    def run(*more):
        summary = facts(arrowtok(f"run recipes/{name}.toml", *more))
        return Path("recipes/out", name), summary

    return run


def test_that_every_recipe_has_a_test():
    names = {f"test_{path.stem.replace('-', '_')}" for path in ROOT.glob("recipes/*.toml")}
    assert names and names <= globals().keys()


def test_classification(example):
    folder, _ = example()
    theirs = oracle("wordpiece")
    theirs.enable_truncation(64)
    theirs.enable_padding(length=64)
    splits = [columns(folder / split) for split in ("train", "validation")]
    rows = dict(chain(*(zip(each["id"], each["input_ids"], strict=True) for each in splits)))
    assert rows == dict(enumerate(each.ids for each in theirs.encode_batch(TEXTS)))


def test_sentence_pairs(example):
    written, theirs = columns(example()[0]), oracle("wordpiece")
    theirs.enable_padding()
    _, *rows = csv.reader(Path("fixtures/pairs.csv").read_text().splitlines())
    expected = theirs.encode_batch([(premise, hypothesis) for premise, hypothesis, _ in rows])
    assert written["input_ids"] == [each.ids for each in expected]
    assert written["token_type_ids"] == [each.type_ids for each in expected]


def test_windows(example):
    written, theirs, expected = columns(example()[0]), oracle("wordpiece"), []
    for number, article in enumerate(ARTICLES):
        whole = theirs.encode(article["text"], add_special_tokens=False)
        whole.truncate(62, stride=16)
        for window in (whole, *whole.overflowing):
            offsets = [[0, 0], *map(list, window.offsets), [0, 0]]
            expected.append((number, article["title"], [2, *window.ids, 3], offsets))
    names = ("overflow_to_sample_mapping", "title", "input_ids", "offset_mapping")
    assert list(zip(*map(written.get, names), strict=True)) == expected


def test_speecht5(example):
    folder, summary = example()
    theirs = sentencepiece.SentencePieceProcessor("fixtures/speecht5/spm_char.model")
    spoken = "I have zero apples and twenty one pears."
    assert columns(folder)["input_ids"][3] == theirs.encode(spoken, add_eos=True)
    assert summary["Unknown tokens"] == "0 (0.00%)"


def test_ernie_m(example):
    written = columns(example()[0])
    lines = Path("fixtures/multilingual.txt").read_text(encoding="utf-8").splitlines()
    assert written["input_ids"] == Tokenizer.from_pretrained("fixtures/ernie-m")(lines)["input_ids"]
    assert written["position_ids"] == [list(range(len(row))) for row in written["input_ids"]]


def test_characters(example):
    rows = list(datasets.load_from_disk(example()[0])["input_ids"])
    assert {len(row) for row in rows} == {256}
    assert rows[0][:4] == [5 + ord(letter) - ord("a") for letter in TEXTS[0][:4].lower()]


def test_own_step(example):
    kept = [text for text in TEXTS if len(text) >= 100]
    assert columns(example()[0])["input_ids"] == ids_of("bpe", kept)


def test_chunks(example):
    written = columns(example()[0])
    assert written["input_ids"] == ids_of("wordpiece", written["text"])
    assert {64 <= len(ids) <= 96 for ids in written["input_ids"]} == {True}
    documents = {article["title"]: article["text"] for article in ARTICLES}
    places = zip(written["title"], written["start"], written["end"], strict=True)
    assert [documents[title][start:end] for title, start, end in places] == written["text"]


def test_fill_in_the_middle(example):
    rows = columns(example()[0])["input_ids"]
    assert 200 < sum(row[0] == 1 for row in rows) < 300
    for row, ids in zip(rows, ids_of("bpe", TEXTS), strict=True):
        if row[0] == 1:
            suffix, middle = row.index(2), row.index(3)
            row = row[1:suffix] + row[middle + 1 : -1] + row[suffix + 1 : middle] + row[-1:]
        assert row == [*ids, EOS]
    assert columns(example("--overwrite", "--num-proc", 2)[0])["input_ids"] == rows


def test_decontamination(example, refused):
    quotes = ("It leaks, rattles and smells of glue", "Far too noisy for a small room")
    kept = [text for text in TEXTS if not any(quote in text for quote in quotes)]
    assert columns(example()[0])["text"] == kept and 0 < len(kept) < len(TEXTS)
    Path("recipes/test-set.txt").write_text("Now the test set holds quite another question.")
    assert "DropOverlapping" in refused("run recipes/decontamination.toml")


def test_pretraining(example):
    folder, summary = example()
    rows = [
        row for split in ("train", "validation") for row in columns(folder / split)["input_ids"]
    ]
    assert {len(row) for row in rows} == {128}
    given, packed = Counter(chain(*ids_of("bpe", TEXTS), [EOS] * 500)), Counter(chain(*rows))
    assert packed <= given
    assert (given - packed).total() == int(summary["Tokens dropped"])


def test_megatron(example):
    [file] = example()[0].glob("*.bin")
    expected = [id for row in ids_of("bpe", TEXTS) for id in [*row, EOS]]
    assert np.fromfile(file, "<u2").tolist() == expected


@pytest.mark.slow
def test_chat(example):
    model = hub_folder("HuggingFaceTB/SmolLM2-135M-Instruct")
    written, theirs = (
        columns(example("--set", f"tokenizer={model}")[0]),
        AutoTokenizer.from_pretrained(model),
    )
    chats = [row["messages"] for row in read_jsonl("fixtures/chats.jsonl")]
    documents = [
        part.tolist()
        for ids, lengths in zip(written["input_ids"], written["seq_lengths"], strict=True)
        for part in np.split(ids, np.cumsum(lengths))[:-1]
    ]
    assert sorted(documents) == sorted(theirs.apply_chat_template(chats, return_dict=False))
    trained = theirs.decode([id for id in chain(*written["labels"]) if id != -100])
    replies = [each["content"] for each in chain(*chats) if each["role"] == "assistant"]
    assert sorted(trained.split("<|im_end|>")[:-1]) == sorted(replies)


def test_summarization(example):
    model = hub_folder("google-t5/t5-small")
    written, theirs = columns(example("--set", f"tokenizer={model}")[0]), oracle(model)
    for name, column, prefix, pad_id in [
        ("input_ids", "text", "summarize: ", 0),
        ("labels", "summary", "", -100),
    ]:
        rows = [theirs.encode(prefix + article[column]).ids for article in ARTICLES]
        longest = max(map(len, rows))
        assert written[name] == [row + [pad_id] * (longest - len(row)) for row in rows]


def test_train_tokenizer(example):
    folder, _ = example()
    theirs = tokenizers.Tokenizer.from_file("recipes/out/my-tokenizer/tokenizer.json")
    assert theirs.get_vocab_size() == 500
    assert columns(folder)["input_ids"] == [[*each.ids, EOS] for each in theirs.encode_batch(TEXTS)]
    assert example()[0] == folder  # The same tokenizer again, so the same job.


def test_alpaca(example):
    written, rows = columns(example()[0]), json.loads(Path("fixtures/alpaca.json").read_bytes())
    prompts = [
        f"### Instruction:\n{row['instruction']}\n\n"
        + (f"### Input:\n{row['input']}\n\n" if row.get("input") else "")
        + "### Response:\n"
        for row in rows
    ]
    replies = ids_of("bpe", [row["output"] + "<|endoftext|>" for row in rows])
    pairs = list(zip(ids_of("bpe", prompts), replies, strict=True))
    assert written["input_ids"] == [prompt + reply for prompt, reply in pairs]
    assert written["labels"] == [[-100] * len(prompt) + reply for prompt, reply in pairs]


def test_tool_calls(example):
    written, theirs = columns(example()[0]), oracle("bpe")
    text, trained = (
        theirs.decode([id for id in written[name][0] if id != -100], skip_special_tokens=False)
        for name in ("input_ids", "labels")
    )
    assert trained.split("<|im_end|>") == [
        '<call>{"name": "set_lamp", "arguments": {"room": "hall", "level": 0.25}}</call>',
        "The hall is dimmed.",
        '<call>{"name": "set_lamp", "arguments": {"level": 1, "room": "kitchen"}}</call>',
        "The kitchen lamp has no bulb.",
        "",
    ]
    assert all(each in text for each in ("Set a lamp's level", "You run the lights", '"no bulb"'))


def test_preference(example):
    written, theirs = columns(example()[0]), AutoTokenizer.from_pretrained("fixtures/bpe")
    rows = read_jsonl("fixtures/preferences.jsonl")
    for name in ("chosen", "rejected"):
        wholes = theirs.apply_chat_template(
            [r["prompt"] + r[name] for r in rows], return_dict=False
        )
        pairs = zip(written["prompt_ids"], written[f"{name}_ids"], strict=True)
        assert [prompt + reply for prompt, reply in pairs] == wholes
    assert theirs.decode(written["chosen_ids"][0]) == "56.<|im_end|>\n"


def test_mix(example):
    written, tokens = columns(example()[0]), Counter()
    assert {len(row) for row in written["input_ids"]} == {128}
    pieces = zip(chain(*written["source"]), chain(*written["seq_lengths"]), strict=True)
    for source, length in pieces:
        tokens[source] += length / 200_000
    assert tokens == pytest.approx({"reviews": 0.6, "articles": 0.3, "lines": 0.1}, abs=0.01)
