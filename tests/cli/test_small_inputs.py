"""The small files of fixtures/inputs, each of which stands for a kind of fault."""

import pytest

from arrowtok import Tokenizer
from tests.cli.common import columns
from tests.support import FIXTURES

BPE = "--tokenizer fixtures/bpe --output out"
MINI = "--chat --chat-template fixtures/inputs/mini.jinja"
PAIRS = "--prompt-column prompt --completion-column completion"


def call(name, arguments):
    return f'{{"name": "{name}", "arguments": {{{arguments}}}}}<|im_end|>'


@pytest.mark.parametrize(
    ("name", "flags", "trained"),
    [
        ("content-parts", MINI, ["It is dry.<|im_end|>"]),
        ("content-string-and-parts", MINI, ["It is dry.<|im_end|>"]),
        ("content-other-key", f"{MINI} --keys content=text", ["Yo<|im_end|>"]),
        (
            "sharegpt-function-call",
            f"{MINI} --column conversations --system-column system",
            [call("lamp", "") + "Done.<|im_end|>"],
        ),
        ("tool-args-int-float", MINI, [call("pay", '"amount": 20'), call("pay", '"amount": 7.5')]),
        (
            "tool-args-order",
            MINI,
            [
                call("lamp", '"room": "hall", "level": 3'),
                call("fan", '"speed": 2, "level": 1, "room": "den"'),
            ],
        ),
        ("tool-args-two-types", MINI, [call("order", '"id": 20'), call("user", '"id": "u7"')]),
        ("tool-args-string", MINI, [call("lamp", '"room": "hall"')]),
        ("weight-zero", "--chat", ["Four.<|im_end|>"]),
        ("double-eos", PAIRS, [" ok<|endoftext|>"]),
        ("prompt-completion-chat", PAIRS, ["b<|im_end|>\n"]),
    ],
)
@pytest.mark.parametrize("kept", ["", "--keep-text"])
def test_what_is_trained(arrowtok, name, flags, trained, kept):
    arrowtok(f"tokenize fixtures/inputs/{name}.jsonl {BPE} {flags} {kept}")
    tok = Tokenizer.from_pretrained(FIXTURES / "bpe")
    rows = columns("out")["labels"]
    assert [tok.decode([id for id in row if id != -100]) for row in rows] == trained


def test_a_message_with_no_content(refused):
    message = refused(f"tokenize fixtures/inputs/content-other-key.jsonl {BPE} {MINI}")
    assert "line 1" in message and "Message 0 has no content" in message


@pytest.mark.filterwarnings("default::arrowtok.ArrowtokWarning")
def test_a_system_column_that_goes_unused(attempt):
    file = "fixtures/inputs/sharegpt-function-call.jsonl"
    status, _, err = attempt(f"tokenize {file} {BPE} {MINI} --column conversations")
    assert status == 0 and err.count("--system-column system") == 1
