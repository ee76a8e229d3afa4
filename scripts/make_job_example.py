"""Write fixtures/job-format-1, a finished job whose manifest every later release must read.

The stored folder is not to be made again. A new format version gets a new folder beside it.
"""

import shutil
from pathlib import Path

import pyarrow as pa

import arrowtok

EXAMPLE = Path(__file__).parent.parent / "fixtures" / "job-format-1"
TEXTS = ["a", "a b", "a b c a b"]


def make(folder: Path) -> None:
    tokenizer = arrowtok.Tokenizer(
        arrowtok.models.WordLevel({"?": 0, "a": 1, "b": 2, "c": 3}, unk_token="?"),
        pre_tokenizer=arrowtok.pre_tokenizers.WhitespaceSplit(),
    )
    step = arrowtok.Tokenize(tokenizer, max_length=4)
    arrowtok.run(pa.table({"text": TEXTS}), folder, step, remove_columns=["text"])
    shutil.rmtree(folder / ".arrowtok" / "locks")


if __name__ == "__main__":
    make(EXAMPLE)
