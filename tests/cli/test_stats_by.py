"""`arrowtok stats` for each value of a column, and for several tokenizers."""

import json

import pytest

from tests.cli.common import REVIEWS, columns, ids_of, is_inert, write_jsonl


@pytest.mark.parametrize("workers", [1, 2])
def test_each_value_with_each_tokenizer(arrowtok, workers):
    names = ("--tokenizer", "fixtures/bpe", "--tokenizer", "fixtures/wordpiece")
    printed = arrowtok(f"stats {REVIEWS} --by label --json --num-proc {workers}", *names)
    rows = columns(REVIEWS)
    for name, found in zip(("bpe", "wordpiece"), json.loads(printed)["tokenizers"], strict=True):
        assert {group["value"] for group in found["groups"]} == {"0", "1"}
        for group in found["groups"]:
            pairs = zip(rows["text"], rows["label"], strict=True)
            texts = [text for text, label in pairs if str(label) == group["value"]]
            size, tokens = len("".join(texts).encode()), sum(map(len, ids_of(name, texts)))
            assert (group["rows"], group["bytes"], group["tokens"]) == (len(texts), size, tokens)
            assert group["bytes_per_token"] == size / tokens


def test_nested_null_and_unprintable_values(arrowtok):
    values = ["en", None, "\x1b[2J[bold]", "en"]
    write_jsonl("a.jsonl", [{"text": "Good", "meta": {"lang": each}} for each in values])
    printed = arrowtok("stats a.jsonl --tokenizer fixtures/bpe --by meta.lang")
    rows = dict(line.split()[:2] for line in printed.splitlines()[2:])
    assert rows == {"en": "2", "(null)": "1", r"\x1b[2J[bold]": "1", "Total": "4"}
    assert is_inert(printed)


def test_columns_that_cannot_group(refused):
    write_jsonl("a.jsonl", [{"text": "Good", "id": number} for number in range(6000)])
    assert "5,000" in refused("stats a.jsonl --tokenizer fixtures/bpe --by id")
    assert "'lang'" in refused("stats a.jsonl --tokenizer fixtures/bpe --by lang")
