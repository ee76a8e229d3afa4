"""Where tokenizers is plainly wrong."""

from tokenizers import models, pre_tokenizers

from arrowtok import Regex, Tokenizer
from arrowtok.normalizers import Lowercase, Prepend, Replace, Sequence
from tests.normalizers.oracle import ours, reference_tokenizer, t5_normalizer, theirs


def test_a_charsmap_that_deletes_the_first_character_shifts_no_later_offsets():
    assert theirs(t5_normalizer(), ["\x01abc"]) == [("abc", [(0, 1), (1, 2), (2, 3)])]
    assert ours(t5_normalizer(), ["\x01abc"]) == [("abc", [(0, 1), (2, 3), (3, 4)])]


def test_that_changes_no_ids_where_metaspace_looks_for_the_start(tmp_path):
    vocabulary = {each: id for id, each in enumerate(["?", "▁ab", "ab", "▁\u0308", "\u0308"])}
    reference = reference_tokenizer(t5_normalizer())
    reference.model = models.WordLevel(vocabulary, unk_token="?")
    reference.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(prepend_scheme="first")]
    )
    reference.save(str(tmp_path / "tokenizer.json"))
    texts = ["\x01ab ab", "\x01\x02 ab", "\x01¨ ab"]
    ids = Tokenizer.from_file(tmp_path / "tokenizer.json").encode_batch(texts)["input_ids"]
    assert (
        ids.to_pylist() == [reference.encode(text).ids for text in texts] == [[1, 2], [2], [3, 2]]
    )


def test_prepending_nothing_changes_no_offsets():
    assert theirs(Prepend(""), ["ab"]) == [("ab", [(0, 0), (1, 2)])]
    assert ours(Prepend(""), ["ab"]) == [("ab", [(0, 1), (1, 2)])]


def test_what_is_put_before_a_text_can_be_normalized_further():
    # tokenizers panics.
    normalizer = Sequence([Replace(Regex("^"), "X"), Lowercase()])
    assert ours(normalizer, ["A"]) == [("xa", [(0, 0), (0, 1)])]
