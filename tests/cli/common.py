import json
import re
from pathlib import Path

import pyarrow.parquet as pq
import tokenizers

from tests.support import FIXTURES

REVIEWS = "fixtures/reviews.parquet"
TEXTS = pq.read_table(FIXTURES / "reviews.parquet")["text"].to_pylist()
ESCAPES = "[bold red]x[/] \x1b[2J\x1b]0;title\x07\x9b31m"


def oracle(folder):
    return tokenizers.Tokenizer.from_file(str(FIXTURES / folder / "tokenizer.json"))


def ids_of(folder, texts):
    return [each.ids for each in oracle(folder).encode_batch(texts)]


def columns(folder):
    return pq.read_table(folder).to_pydict()


def facts(printed):
    """The lines of a report that have a name and a value."""
    return dict(re.findall(r"^  (\S.*?)  +(\S.*)$", printed, re.MULTILINE))


def write_jsonl(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_jsonl(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def is_inert(printed):
    return printed.replace("\n", "").isprintable()
