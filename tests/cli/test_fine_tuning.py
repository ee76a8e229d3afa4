"""The flags for instructions, word labels, conversations and preferences."""

import json
from pathlib import Path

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
        ("--long-rows drop", "--long-rows needs --pack"),
        ("--system-column task", "--system-column needs --chat"),
        ("--chat --preference", "--preference does not go with --chat"),
        ("--chat --chat-template-kwargs a=1", "write it as JSON"),
        ("--chat --chat-template-kwargs [1]", "must be a dict"),
        ("--chat --long-rows drop", "--max-length"),
        ("--preference --pack 8", "--pack does not go with preference pairs"),
        ("--preference --untrained-rows drop", "--untrained-rows does not go with preference"),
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


def chat(*texts):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]}


def test_the_hints_lead_through_a_dialect(arrowtok, refused):
    messages = [{"role": "guest", "words": "Hi"}, {"role": "assistant", "words": "Hello"}]
    write_jsonl("in.jsonl", [{"messages": messages, "rules": "Be kind"}])
    Path("t.jinja").write_text(
        "{{ opening }}{% for m in messages %}"
        "{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
    )
    command = f"{COMMAND} --chat --chat-template t.jinja --system-column rules --overwrite"
    for hint in ("--roles guest=user", "--keys content=words"):
        assert refused(command).endswith(f"(On the command line: {hint})")
        command += f" {hint}"
    arrowtok(command, "--chat-template-kwargs", '{"opening": "# "}')
    [text] = decoded(columns("out")["input_ids"])
    assert text.split("<|endoftext|>") == ["# system: Be kind", "user: Hi", "assistant: Hello", ""]


@pytest.mark.parametrize("packing", ["", "concat"])
def test_rows_that_are_dropped_are_counted_apart(arrowtok, packing):
    write_jsonl(
        "in.jsonl", [chat("Hi", "Hello"), chat("Hi", "la " * 99), chat("Hi"), chat("A", "B")]
    )
    arrowtok(f"{COMMAND} --chat --untrained-rows drop --output most")
    kept, long, last = map(len, columns("most")["input_ids"])
    untrained = json.loads(arrowtok("inspect most --json"))["dropped_tokens"]
    pack = packing and f"--pack 512 --pack-strategy {packing}"
    summary = facts(
        arrowtok(f"{COMMAND} --chat --max-length 64 --long-rows drop --untrained-rows drop {pack}")
    )
    assert sum(map(len, columns("out")["input_ids"])) == int(summary["Tokens"]) == kept + last
    assert untrained and int(summary["Tokens dropped"]) == long + untrained
    assert summary["Rows dropped"] == "2 (50.00%)"


def test_with_best_fit_long_rows_are_those_too_long_to_pack(arrowtok):
    write_jsonl("in.jsonl", [chat("Hi", "la " * 99)])
    flags = "--chat --max-length 64 --long-rows drop --pack 64 --pack-strategy best_fit"
    assert facts(arrowtok(f"{COMMAND} {flags}"))["Tokens"] == "64"


@pytest.mark.parametrize(
    ("row", "flags", "left"),
    [
        ({"prompt": "It is", "chosen": " a", "rejected": " b"}, "--preference", []),
        ({"chosen": "It is a", "rejected": "It is b"}, "--preference", []),
        ({"q": "It is", "up": " a", "rejected": " b"}, "--prompt-column q --chosen-column up", []),
        ({"q": "It", "chosen": " a", "rejected": " b"}, "--preference --format-text '{q} is'", []),
        (
            {"prompt": "x", "chosen": "It is a", "rejected": "It is b"},
            "--preference --prompt-column ''",
            ["prompt"],
        ),
    ],
)
def test_preference_pairs(arrowtok, row, flags, left):
    write_jsonl("in.jsonl", [row])
    summary, written = facts(arrowtok(f"{COMMAND} {flags}")), columns("out")
    names = ["prompt_ids", "chosen_ids", "rejected_ids"]
    prompt, chosen, rejected = ids = ids_of("bpe", ["It is", " a<|endoftext|>", " b<|endoftext|>"])
    assert list(written) == left + names and [written[name][0] for name in names] == ids
    assert int(summary["Tokens"]) == len(prompt + chosen + rejected)
    assert facts(arrowtok("inspect out"))["Longest"] == str(len(prompt + chosen))
    shown = arrowtok("inspect out --row 0")
    assert shown == arrowtok(f"show --input in.jsonl --tokenizer fixtures/bpe {flags}")
    assert shown.splitlines()[-2:] == [
        "rejected_ids: 2 tokens, 2 trained",
        "  trained     2 | ␣b<|endoftext|>",
    ]
