"""Patterns that run through the `regex` library, and backtrack without end."""

from types import SimpleNamespace

import pytest

from arrowtok import (
    ArrowtokError,
    Regex,
    Tokenizer,
    configure,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
)
from arrowtok.core.regex import backtracking
from arrowtok.core.regex.pattern import matcher_for

ENDLESS = Regex(r"(a|aa)+\1b")
BAD = "a" * 90 + "cb"
MESSAGE = r"row {}: the pattern .*a\|aa.* did not finish on 92 characters"


@pytest.fixture(autouse=True)
def little_time(monkeypatch):
    monkeypatch.setattr(backtracking, "_SECONDS", 0.05)
    matcher_for.cache_clear()


def watch(pattern, before=lambda text: None):
    """The texts that are searched from now on. `before` is given each first."""
    matcher, searched = matcher_for(pattern), []
    compiled = matcher._compiled

    def finditer(text, timeout):
        searched.append(text)
        before(text)
        return compiled.finditer(text, timeout=timeout)

    matcher._compiled = SimpleNamespace(finditer=finditer)
    return searched


def splitting():
    stages = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(ENDLESS, "isolated")]
    return Tokenizer(models.WordLevel({"<unk>": 0}), pre_tokenizer=pre_tokenizers.Sequence(stages))


def test_a_component_names_the_row():
    with pytest.raises(ArrowtokError, match=MESSAGE.format(2)):
        normalizers.Replace(ENDLESS, "")(["", "aab", BAD])


def test_a_tokenizer_names_the_row_without_waiting_for_it_again():
    searched = watch(ENDLESS)
    configure(num_threads=1)
    with pytest.raises(ArrowtokError, match=MESSAGE.format(700)):
        splitting().encode_batch(["x y z"] * 700 + [f"x {BAD}"] + ["x"] * 300)
    tries = [number for number, text in enumerate(searched) if text == BAD]
    assert tries == list(range(tries[0], tries[0] + len(tries))) and len(tries) < 6


def test_training_names_the_row():
    with pytest.raises(ArrowtokError, match=MESSAGE.format(3)):
        splitting().train(["x y z"] * 3 + [BAD], vocab_size=10, show_progress=False)


def test_decoding_names_the_row():
    model = models.WordLevel({"<unk>": 0, "x": 1, BAD: 2})
    tok = Tokenizer(model, decoder=decoders.Replace(ENDLESS, ""))
    assert tok.decode_batch([[1]]).to_pylist() == ["x"]
    with pytest.raises(ArrowtokError, match=MESSAGE.format(1)):
        tok.decode_batch([[1], [1, 2]])


def test_the_time_that_other_threads_used_is_not_held_against_a_row():
    def clock_runs_out(text):
        if len(searched) < 4:
            raise TimeoutError

    searched = watch(ENDLESS, clock_runs_out)
    assert normalizers.Replace(ENDLESS, "!")(["xaab"]).to_pylist() == ["x!"]


@pytest.mark.slow
def test_a_long_row_has_time_in_proportion():
    words = pre_tokenizers.Split(Regex(r"(?<=\s)\w+"), "isolated")([" ab" * 700_000])
    assert len(words[0]) == 1_400_000
