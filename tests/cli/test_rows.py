"""`show --input` and `inspect --row`: what is trained in a row."""

import json
import re

import pytest

import arrowtok as library
from tests.cli.common import (
    ESCAPES,
    REVIEWS,
    TEXTS,
    columns,
    ids_of,
    is_inert,
    read_jsonl,
    write_jsonl,
)

BPE = "--tokenizer fixtures/bpe"
PAIRS = f"{BPE} --prompt-column q --completion-column a"


def text_by_role(printed):
    """Each role's text as it is printed, in one piece."""
    found = {}
    for role, line in re.findall(r"^  (\S.*?) +\d* \| (.*)$", printed, re.MULTILINE):
        found[role] = found.get(role, "") + line
    return found


def test_show_marks_what_is_trained(arrowtok):
    write_jsonl("in.jsonl", [{"q": None, "a": "unseen"}, {"q": "One\ntwo:", "a": " three"}])
    prompt, reply = map(len, ids_of("bpe", ["One\ntwo:", " three<|endoftext|>"]))
    printed = arrowtok(
        f"show --input in.jsonl --row 1 {PAIRS} --padding max_length --max-length 32"
    )
    assert printed.splitlines() == [
        f"Row 1: {prompt + reply} tokens, {reply} trained, {32 - prompt - reply} of padding",
        rf"  ignored {prompt:>5} | One\n",
        "  ignored       | two:",
        f"  trained {reply:>5} | ␣three<|endoftext|>",
    ]


def test_a_rows_text_cannot_pass_for_a_mark(arrowtok):
    write_jsonl("in.jsonl", [{"q": f"{ESCAPES}\n  trained     1 | x\r", "a": "y"}])
    printed = arrowtok(f"show --input in.jsonl {PAIRS}")
    assert is_inert(printed) and text_by_role(printed)["trained"] == "y<|endoftext|>"


def test_text_is_never_a_path(arrowtok):
    assert arrowtok(f"show {REVIEWS} {BPE}").endswith(
        f"\n{len(ids_of('bpe', [REVIEWS])[0])} tokens\n"
    )


def test_show_tells_of_windows_cuts_and_dropped_rows(arrowtok):
    write_jsonl("in.jsonl", [{"text": "a b c d e"}, {"text": None}])
    command = f"show --input in.jsonl {BPE}"
    assert arrowtok(f"{command} --max-length 2").endswith(
        "a b\nTruncation cut off about 3 tokens.\n"
    )
    windows = arrowtok(f"{command} --max-length 2 --return-overflowing-tokens")
    assert windows.endswith("Row 0, window 2: 1 token, no labels\n  text     1 | ␣e\n")
    assert arrowtok(f"{command} --row 1 --nulls drop") == "Row 1 is dropped.\n"


def test_word_labels_are_shown_by_name(arrowtok):
    write_jsonl("in.jsonl", [{"text": ["the", "a"], "ner": ["O", "B-LOC"]}])
    flags = "--is-split-into-words --word-labels-column ner --label-names O,B-LOC"
    printed = arrowtok(f"show --input in.jsonl --tokenizer fixtures/wordpiece {flags}")
    expected = {"ignored": "[CLS]␣[SEP]", "label O": "␣the", "label B-LOC": "␣a"}
    assert text_by_role(printed) == expected


def test_a_target_is_a_text_of_its_own(arrowtok):
    write_jsonl("in.jsonl", [{"text": "a b", "summary": "c d"}])
    printed = arrowtok(f"show --input in.jsonl {BPE} --target-column summary --output-prefix x_")
    assert text_by_role(printed) == {"text": "a b", "trained": "c d"}


@pytest.mark.parametrize("format", ["parquet", "arrow", "megatron", "datatrove"])
def test_any_row_is_found_among_the_parts(arrowtok, data, format):
    arrowtok(f"tokenize {data} {BPE} --output out --format {format} --no-append-eos --num-proc 1")
    for row in (0, 99, 100, 377, 499):
        [section] = json.loads(arrowtok(f"inspect out --row {row} --json"))["sections"]
        assert [run["text"] for run in section["runs"]] == [TEXTS[row]] * bool(TEXTS[row])
        if format == "parquet":
            shown = arrowtok(f"show --input {data} {BPE} --row {row}")
            assert shown == arrowtok(f"inspect out --row {row}")


def test_a_packed_row_is_shown_by_document(arrowtok):
    packing = "--pack 4096 --pack-strategy concat --remainder pad"
    arrowtok(f"tokenize fixtures/chats.jsonl {BPE} --output out --chat {packing}")
    sections = json.loads(arrowtok("inspect out --row 0 --json"))["sections"]
    for section, chat in zip(sections, read_jsonl("fixtures/chats.jsonl"), strict=True):
        trained = [run["text"] for run in section["runs"] if run["role"] == "trained"]
        replies = [each["content"] for each in chat["messages"] if each["role"] == "assistant"]
        assert all(map(str.startswith, trained, replies)) and len(trained) == len(replies)
    written = columns("out")
    tokens, trained = sum(written["seq_lengths"][0]), sum(x != -100 for x in written["labels"][0])
    assert arrowtok("inspect out --row 0").startswith(
        f"Row 0: {tokens:,} tokens, {trained:,} trained, {4096 - tokens:,} of padding\nDocument 0: "
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "either TEXT or --input"),
        (f"text --input {REVIEWS}", "either TEXT or --input"),
        ("text --chat", "--chat needs --input"),
        ("text --row 0", "--row needs --input"),
        (f"--input {REVIEWS} --row 500", "no row 500: fixtures/reviews.parquet has 500"),
        ("--input in.jsonl --row 2", "no row 2: in.jsonl has 2"),
        ("--input in.jsonl --row 1", "in.jsonl, line 2"),
    ],
)
def test_what_show_refuses(refused, arguments, cause):
    write_jsonl("in.jsonl", [{"text": "a"}, {"text": None}])
    assert cause in refused(f"show {BPE} {arguments}")


def test_what_inspect_refuses(arrowtok, refused):
    arrowtok(f"tokenize {REVIEWS} {BPE} --output out --limit 3")
    assert "no row 3" in refused("inspect out --row 3")
    assert "--check does not go with --row" in refused("inspect out --row 0 --check")
    arrowtok(f"tokenize {REVIEWS} {BPE} --output flat --limit 3 --format nanogpt")
    assert "do not record where their rows end" in refused("inspect flat --row 0")
    library.run(REVIEWS, "plain", [])
    assert "no tokenizer" in refused("inspect plain --row 0")
