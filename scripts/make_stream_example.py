"""Write fixtures/stream-state-1, a saved stream that every later release must resume.

The stored state is not to be made again. A new format version gets a new folder beside it.
"""

import json
from itertools import islice
from pathlib import Path

import arrowtok

EXAMPLE = Path(__file__).parent.parent / "fixtures" / "stream-state-1"


def example_stream():
    tokenizer = arrowtok.Tokenizer(
        arrowtok.models.WordLevel({"?": 0, "a": 1, "b": 2, "c": 3}, unk_token="?"),
        pre_tokenizer=arrowtok.pre_tokenizers.WhitespaceSplit(),
    )
    steps = [arrowtok.Tokenize(tokenizer), arrowtok.Pack(4, strategy="best_fit")]
    return arrowtok.stream(EXAMPLE / "input.txt", steps, batch_size=1)


if __name__ == "__main__":
    EXAMPLE.mkdir(exist_ok=True)
    (EXAMPLE / "input.txt").write_bytes(b"a b c\na b c\nb b c\nc c b\na a b\n")
    batches = example_stream()
    list(islice(batches, 3))  # Far enough for Pack's remainder to be part of the state.
    (EXAMPLE / "state.json").write_text(json.dumps(batches.state_dict(), indent=2) + "\n")
