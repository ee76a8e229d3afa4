"""A large batch is decoded in parts, by several threads."""

import random

import pytest

import arrowtok
from tests.support import FIXTURES


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
@pytest.mark.parametrize("ids_per_part", [1, 7, 100])
def test_parts_give_the_text_of_the_whole(name, ids_per_part, monkeypatch):
    tok, draw = arrowtok.Tokenizer.from_pretrained(FIXTURES / name), random.Random(0)
    rows = [draw.choices(range(len(tok)), k=draw.choice([0, 0, 1, 5, 90])) for _ in range(80)]
    rows[3] = rows[-1] = None
    expected = [None if row is None else tok.decode_batch([row])[0].as_py() for row in rows]
    monkeypatch.setattr("arrowtok.decoders.ids._IDS_PER_PART", ids_per_part)
    arrowtok.configure(num_threads=3)
    assert tok.decode_batch(rows).to_pylist() == expected
