"""The flags for instructions, word labels, conversations and preferences."""

import pytest

from tests.cli.common import columns, facts, ids_of, oracle, write_jsonl

COMMAND = "tokenize in.jsonl --tokenizer fixtures/bpe --output out"
ROWS = [
    {"id": 0, "task": r"Add\n", "input": "1 2", "output": " 3"},
    {"id": 1, "task": "Sing", "input": "", "output": " La"},
]


def decoded(rows):
    return oracle("bpe").decode_batch(rows, skip_special_tokens=False)


def trained(written):
    return decoded([[id for id in row if id != -100] for row in written["labels"]])


def test_format_text_writes_the_prompt(arrowtok):
    write_jsonl("in.jsonl", ROWS)
    wordings = ("--format-text", r"{task}\n\t{input}\\n", "--if-empty", r"input={task}=\n")
    arrowtok(f"{COMMAND} --completion-column output", *wordings)
    written = columns("out")
    assert list(written) == ["id", "input_ids", "attention_mask", "labels"]
    texts = ["Add\\n\n\t1 2\\n 3<|endoftext|>", "Sing=\n La<|endoftext|>"]
    assert written["input_ids"] == ids_of("bpe", texts)
    assert trained(written) == [" 3<|endoftext|>", " La<|endoftext|>"]


@pytest.mark.parametrize(("flags", "column"), [("", "text"), ("--column task", "task")])
def test_format_text_writes_the_text(arrowtok, flags, column):
    write_jsonl("in.jsonl", [*ROWS, {"id": 2}])
    summary = arrowtok(
        f"{COMMAND} --format-text '{{id}}. {{task}}' --keep-text --nulls drop {flags}"
    )
    written = columns("out")
    assert written[column] == decoded(written["input_ids"]) == [r"0. Add\n", "1. Sing"]
    assert facts(summary)["Null rows"] == "1"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--if-empty input=x", "--if-empty needs --format-text"),
        ("--format-text {task} --if-empty input", "NAME=VALUE"),
        ("--format-text {task} --if-empty input=a --if-empty input=b", "once for each name"),
        ("--format-text {task} --chat", "does not go with --chat"),
        ("--format-text ''", "has no field"),
    ],
)
def test_flags_that_are_refused(refused, flags, cause):
    write_jsonl("in.jsonl", ROWS)
    assert cause in refused(f"{COMMAND} {flags}")


def test_word_labels_that_are_names(arrowtok, refused):
    command = (
        "tokenize fixtures/inputs/string-tags.jsonl --tokenizer fixtures/wordpiece --output out "
        "--column words --is-split-into-words --word-labels-column ner"
    )
    assert refused(command).endswith("(On the command line: --label-names)")
    assert "line 1" in refused(f"{command} --label-names O,B-PER")
    arrowtok(f"{command} --label-names 'B-LOC, I-LOC, O' --overwrite")
    assert [label for label in columns("out")["labels"][0] if label != -100] == [2, 2, 0]
