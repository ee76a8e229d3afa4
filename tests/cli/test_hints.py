"""A message names an option as Python does, and then as the user must write it."""

from pathlib import Path

import pytest

from arrowtok.cli import tokenizing
from arrowtok.cli.hints import with_hints
from tests.cli.common import REVIEWS, write_jsonl

OPTIONS = "--tokenizer fixtures/bpe --output out"


@pytest.fixture(autouse=True)
def awkward_inputs(workplace):
    write_jsonl("null.jsonl", [{"text": "fine"}, {"text": None}])
    Path("quote.csv").write_text('text\n"5 feet\n')
    Path("latin.txt").write_bytes(b"caf\xe9\n")
    Path("ranks.tiktoken").write_text("YQ== 0\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "hint", "mended"),
    [
        ("null.jsonl", "--nulls keep", True),
        ("null.jsonl --num-proc 2", "--nulls keep", True),
        ("quote.csv", "--no-quoting, --on-bad-rows skip", True),
        ("fixtures/pairs.csv", "--column", False),
        ("latin.txt", "--encoding cp1252, --on-bad-rows skip", True),
        ("fixtures/chats.jsonl --chat --pack 64", "--pack-strategy best_fit", True),
        (f"{REVIEWS} --pad-to-multiple-of 8", "--pad-to-multiple-of, --padding longest", False),
        (f"{REVIEWS} --max-length 0", "--max-length", False),
        (f"{REVIEWS} --tokenizer ranks.tiktoken", "--pattern", False),
        (
            f"{REVIEWS} --padding max_length --max-length 2 --truncation do_not_truncate",
            "--truncation longest_first, --max-length",
            False,
        ),
    ],
)
def test_the_flag_is_named(arrowtok, refused, arguments, hint, mended):
    command = f"tokenize {OPTIONS} {arguments}"
    assert refused(command).endswith(f" (On the command line: {hint})")
    if mended:
        arrowtok(f"{command} {hint.partition(', ')[0]}")


@pytest.mark.parametrize(
    ("change", "hint"),
    [
        ("inputs=null.jsonl", '(In a recipe: nulls = "keep")'),
        ("inputs=quote.csv", 'quoting = false under [read], on_bad_rows = "skip" under [read])'),
        ("read.max_row_bytes=10", "(In a recipe: max_row_bytes under [read])"),
        ("read.max_row_bytes=0", "max_row_bytes must be at least 1, not 0."),
    ],
)
def test_the_recipe_key_is_named(refused, change, hint):
    assert refused(f"run recipes/megatron.toml --set {change}").endswith(hint)


def test_a_mapping_is_written_as_a_flag_or_as_a_table():
    message = "Pass roles={'a guest': 'user'}."
    assert with_hints(message, tokenizing.tokenize).endswith(": --roles 'a guest=user')")
    assert with_hints(message, tokenizing.run).endswith(': roles = { "a guest" = "user" })')


def test_a_recipe_is_told_the_flags_of_run(refused):
    message = refused("run recipes/megatron.toml --address somewhere")
    assert message.endswith("(On the command line: --engine ray)")


@pytest.mark.filterwarnings("always::arrowtok.ArrowtokWarning")
def test_a_warning_has_its_hint(attempt):
    outcome = attempt(f"tokenize fixtures/chats.jsonl {OPTIONS} --chat --max-length 2")
    assert " out. (On the command line: --max-length, --untrained-rows drop)\n" in outcome.err


@pytest.mark.parametrize(
    "message",
    [
        "There is no column 'max_length'.",
        'There is no column "it\'s nulls=True".',
        "There is no column 'text'. The columns are: none.",
        "Cannot read data/max_length=3/part.csv",
        "The format of the padding is a limit.",
    ],
)
def test_data_and_plain_words_get_no_hint(message):
    assert with_hints(message, tokenizing.tokenize) == message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--like fixtures/speecht5", "give --model unigram"),
        ("--like fixtures/ernie-m", "give --model unigram"),
        ("--like fixtures/ernie-m/sentencepiece.bpe.model --model bpe", "give --model unigram"),
        ("--like fixtures/wordpiece --extend --vocab-size 900", "--extend needs a BPE model"),
        ("--like fixtures/bpe --extend", "(On the command line: --extend, --vocab-size)"),
    ],
)
def test_train_refuses_in_its_own_words(refused, flags, cause):
    assert cause in refused(f"train {REVIEWS} --output out {flags}")


@pytest.mark.filterwarnings("always::arrowtok.ArrowtokWarning")
@pytest.mark.parametrize(
    "command", [f"tokenize {OPTIONS} --overwrite", "stats --tokenizer fixtures/bpe"]
)
@pytest.mark.parametrize(
    ("losing", "hint", "remedy"),
    [
        (
            "--max-length 16",
            "--max-length, --return-overflowing-tokens",
            "--return-overflowing-tokens",
        ),
        (
            "--append-eos --pack 16 --pack-strategy best_fit --long-rows drop",
            "--long-rows split, --pack",
            "--long-rows split",
        ),
        ("--append-eos --pack 99999 --remainder drop", "--remainder keep", "--remainder keep"),
    ],
)
def test_the_remedy_for_a_loss_works(attempt, command, losing, hint, remedy):
    status, _, err = attempt(f"{command} {REVIEWS} {losing}")
    assert (status, err.count("warning: The job lost")) == (0, 1)
    assert err.endswith(f" (On the command line: {hint})\n")
    status, _, err = attempt(f"{command} {REVIEWS} {losing} {remedy}")
    assert status == 0 and "warning" not in err


@pytest.mark.filterwarnings("always::arrowtok.ArrowtokWarning")
def test_a_dry_run_and_inspect_tell_of_a_loss(attempt):
    command = "run recipes/classification.toml --set steps.0.max_length=8"
    assert attempt(f"{command} --dry-run").err.count("warning: The sample lost about") == 1
    assert "The job lost about" in attempt(command).err
    assert "The job lost about" in attempt("inspect recipes/out/classification").err


def test_an_option_without_a_flag_gets_the_one_that_stands_in():
    message = with_hints("Pack pads with the id 0. Pass pad_token_id.", tokenizing.tokenize)
    assert message.endswith("(On the command line: --pad-token)")
