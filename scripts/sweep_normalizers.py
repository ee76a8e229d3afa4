"""Compare each normalizer with tokenizers on every Unicode scalar value. The tests take a sample.

Run it from the repository's root: python -m scripts.sweep_normalizers
"""

from tests.normalizers.oracle import assert_same_on_characters, swept_normalizers

PLANE = 0x10000


def main() -> None:
    for normalizer in swept_normalizers():
        for first in range(0, 0x110000, PLANE):
            # Offsets are slow to get, and no normalizer expands a character of the later planes.
            codes = range(first, first + PLANE)
            assert_same_on_characters(normalizer, codes, offsets=first < 3 * PLANE)
        print(f"{normalizer}: no difference", flush=True)


if __name__ == "__main__":
    main()
