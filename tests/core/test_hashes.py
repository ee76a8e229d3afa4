"""The hashes behind `deduplicate` and `validation_key`, which folders store."""

import pyarrow as pa
import pytest

from arrowtok.core.columns.hashes import value_hashes


def hashes(values, kind=None):
    return [tuple(each) for each in value_hashes(pa.array(values, kind)).tolist()]


def test_text_has_murmur3s_hash():
    assert hashes(["hello", "The quick brown fox jumps over the lazy dog"]) == [
        (-3758069500696749310, 6565844092913065241),
        (-2068352364225029268, 8809951995912426311),
    ]


def test_nested_values_keep_their_hashes():
    assert hashes([[1, 2]]) == [(-2383095607175024634, 3424148758171084151)]
    assert hashes([[{"a": 1}]]) == [(7940918966779106011, -1551640725470592568)]


@pytest.mark.parametrize(
    "kind",
    [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())],
)
def test_the_type_does_not_count(kind):
    assert hashes(["7", None, ""], kind) == hashes(["7", None, ""])
    assert hashes([7], pa.int8()) == hashes([7]) == hashes(["7"])
    assert hashes([[7]], pa.large_list(pa.uint16())) == hashes([[7]])


def test_the_order_of_fields_and_null_ones_do_not_count():
    assert hashes([{"a": "x", "b": "y"}]) == hashes([{"c": None, "b": "y", "a": "x"}])


@pytest.mark.parametrize(
    "values",
    [
        [None, *("\0" * size for size in range(40))],
        [None, [], [""], [None], ["", ""], ["ab"], ["a", "b"], ["b", "a"]],
        [None, [], [0], [None], [0, 0]],
        [{"a": a, "b": b} for a in ("x", "y", "", None) for b in ("x", "y", "", None)],
    ],
)
def test_other_values_have_other_hashes(values):
    assert len(set(hashes(values))) == len(values)
    assert value_hashes(pa.array(values)[2:]).tolist() == [*map(list, hashes(values)[2:])]
