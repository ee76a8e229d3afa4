"""Setting apart the rows that are too long for pyarrow."""

from itertools import groupby
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from arrowtok.io.readers import json_rows


@given(st.lists(st.integers(0, 8)))
def test_each_long_line_stands_alone(lengths):
    lines, expected = [b"x" * length + b"\n" for length in lengths], []
    for is_long, run in groupby(lines, lambda line: len(line) > 5):
        own = list(run)
        expected += own if is_long else [b"".join(own)]
    with patch.object(json_rows, "LONG_ROW_BYTES", 5):
        assert json_rows.around_long_rows(b"".join(lines)) == expected
