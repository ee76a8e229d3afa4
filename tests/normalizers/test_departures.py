"""Where tokenizers is plainly wrong."""

from arrowtok import Regex
from arrowtok.normalizers import Lowercase, Prepend, Replace, Sequence
from tests.normalizers.oracle import ours, t5_normalizer, theirs


def test_a_charsmap_that_deletes_the_first_character_shifts_no_offsets():
    assert theirs(t5_normalizer(), ["\x01ab"]) == [("ab", [(0, 1), (1, 2)])]
    assert ours(t5_normalizer(), ["\x01ab"]) == [("ab", [(1, 2), (2, 3)])]


def test_prepending_nothing_changes_no_offsets():
    assert theirs(Prepend(""), ["ab"]) == [("ab", [(0, 0), (1, 2)])]
    assert ours(Prepend(""), ["ab"]) == [("ab", [(0, 1), (1, 2)])]


def test_what_is_put_before_a_text_can_be_normalized_further():
    # tokenizers panics.
    normalizer = Sequence([Replace(Regex("^"), "X"), Lowercase()])
    assert ours(normalizer, ["A"]) == [("xa", [(0, 0), (0, 1)])]
