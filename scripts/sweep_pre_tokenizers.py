"""Compare each pre-tokenizer with tokenizers' on every scalar value, alone and between letters.

Run from the repository's root: python -m scripts.sweep_pre_tokenizers
"""

from arrowtok.core.unicode.classes import CODE_POINTS
from tests.pre_tokenizers.oracle import SWEPT, assert_same_on_characters

BATCH = 0x1000


def main() -> None:
    for pre_tokenizer in SWEPT:
        for first in range(0, CODE_POINTS, BATCH):
            assert_same_on_characters(pre_tokenizer, range(first, first + BATCH))
        print(f"{pre_tokenizer}: no difference", flush=True)


if __name__ == "__main__":
    main()
