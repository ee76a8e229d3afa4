"""Departures from tokenizers that show in a whole tokenizer."""

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

import arrowtok
from tests.parity import EVERY_OUTPUT, as_columns, ours_from, toy_oracle

TEMPLATE = processors.TemplateProcessing("S $A E", "S $A E $B:1", [("S", 30), ("E", 31)])


def columns(oracle, text):
    ours = ours_from(oracle).encode_batch([text], **EVERY_OUTPUT)
    return as_columns([oracle.encode(text)]), ours.to_pydict()


def windows(oracle, *texts, max_length, strategy):
    options = {"max_length": max_length, "truncation": strategy, "return_overflowing_tokens": True}
    ours = ours_from(oracle).encode_batch(*([text] for text in texts), **options, **EVERY_OUTPUT)
    oracle.enable_truncation(max_length, strategy=strategy)
    first = oracle.encode(*texts)
    return as_columns([first, *first.overflowing]), ours.to_pydict()


def test_later_windows_keep_the_template_s_type_ids():
    oracle = toy_oracle()
    oracle.post_processor = processors.TemplateProcessing("$A:2", "$A:2 $B:3")
    theirs, ours = windows(oracle, "a b c", max_length=2, strategy="only_first")
    assert (theirs["token_type_ids"], ours["token_type_ids"]) == ([[2, 2], [0]], [[2, 2], [2]])


def test_later_windows_have_sequence_ids_without_a_post_processor():
    theirs, ours = windows(toy_oracle(), "a", "b c d", max_length=3, strategy="only_second")
    assert (theirs["sequence_ids"][1], ours["sequence_ids"][1]) == ([0, None], [0, 1])


def test_byte_level_after_a_template_keeps_sequence_ids():
    oracle = toy_oracle()
    oracle.post_processor = processors.Sequence([TEMPLATE, processors.ByteLevel()])
    theirs, ours = columns(oracle, "a b")
    assert theirs["sequence_ids"] == [[None, 1, 1, 2]]
    assert ours["sequence_ids"] == [[None, 0, 0, None]]


def test_a_limit_below_the_template_is_refused():
    oracle = toy_oracle()
    oracle.post_processor = TEMPLATE
    with pytest.raises(arrowtok.ArrowtokError, match="cannot hold the 2 special tokens"):
        ours_from(oracle).encode("a b c", max_length=1)


def test_swallowed_whitespace_holds_no_token():
    oracle = toy_oracle()
    oracle.add_tokens([AddedToken("<t>", rstrip=True), AddedToken("  ", lstrip=True)])
    with pytest.raises(BaseException, match="bad split"):
        oracle.encode("<t>   a")
    assert ours_from(oracle).encode("<t>   a") == [27, 0]


def test_a_token_that_normalizes_to_nothing_never_matches():
    oracle = toy_oracle()
    oracle.normalizer = normalizers.Strip()
    oracle.add_tokens([AddedToken("  ", normalized=True)])
    theirs, ours = columns(oracle, "ab c")
    assert (theirs["input_ids"], ours["input_ids"]) == ([[0, 1, 2]], [[26, 2]])


def test_the_bytes_of_a_prefix_stay_inside_their_word():
    vocabulary = {"a": 256, **{f"<0x{byte:02X}>": byte for byte in range(256)}}
    oracle = Tokenizer(
        models.BPE(vocabulary, [], byte_fallback=True, continuing_subword_prefix="##")
    )
    oracle.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    theirs, ours = columns(oracle, "ab cde")
    assert theirs["input_ids"] == ours["input_ids"]
    assert [max(end for _, end in each["offset_mapping"][0][:4]) for each in (theirs, ours)] == [
        4,
        2,
    ]


def test_case_is_not_folded_across_a_group_s_edge():
    pattern = "(?i)s(?:s)"
    assert len(pre_tokenizers.Split(Regex(pattern), "isolated").pre_tokenize_str("aßa")) == 3
    ours = arrowtok.pre_tokenizers.Split(arrowtok.Regex(pattern), "isolated")
    assert ours(["aßa"]).to_pylist() == [["aßa"]]
