"""Write arrowtok/core/unicode/mappings.json by asking tokenizers about every code point.

Its normalizers rest on several versions of Unicode, none of them Python's.
"""

import json
import struct
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from tokenizers import normalizers

TARGET = Path(__file__).parent.parent / "arrowtok" / "core" / "unicode" / "mappings.json"
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
ACUTE, JOINER, PICTOGRAPH, CONSONANT, VIRAMA = "\u0301", "\u200d", "\xa9", "\u0915", "\u094d"
JAMO_L, JAMO_V, JAMO_T = "\u1100", "\u1161", "\u11a8"


def changes(normalizer: normalizers.Normalizer) -> dict[str, str]:
    results = zip(CHARACTERS, map(normalizer.normalize_str, CHARACTERS), strict=True)
    return {old: new for old, new in results if old != new}


def bert_changes(step: str) -> dict[str, str]:
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return changes(normalizers.BertNormalizer(**{each: each == step for each in steps}))


def turned_into(result: str, changed: dict[str, str]) -> list[str]:
    return [old for old, new in changed.items() if new == result]


def is_syllable(character: str) -> bool:
    return "\uac00" <= character <= "\ud7a3"


def without_hangul(changed: dict[str, str]) -> dict[str, str]:
    """Syllables decompose by arithmetic, which the loader does."""
    return {old: new for old, new in changed.items() if not is_syllable(old)}


def combining_classes(canonical: dict[str, str]) -> dict[str, int]:
    """A class never changes once assigned, so the question is only which marks are known."""
    nfd = normalizers.NFD().normalize_str
    marks = (each for each in CHARACTERS if unicodedata.combining(each) and each not in canonical)
    between_extremes = {mark: f"\u0345{mark}\u0334" for mark in marks}
    return {
        mark: unicodedata.combining(mark)
        for mark, text in between_extremes.items()
        if nfd(text) != text
    }


def compositions(canonical: dict[str, str]) -> dict[str, str]:
    nfc = normalizers.NFC().normalize_str
    return {
        whole: "".join(chr(int(part, 16)) for part in unicodedata.decomposition(whole).split())
        for whole in canonical
        if nfc(whole) == whole
    }


def charsmap_of_first_bytes(first_bytes: Iterable[int]) -> bytes:
    """A charsmap that turns whatever starts with one of these bytes into "x"."""
    units = [0] * 1024
    units[0] = 256 << 10
    for byte in first_bytes:
        units[256 ^ byte] = (256 ^ 512) << 10 | 1 << 8 | byte
        units[512 ^ byte] = 1 << 31
    return struct.pack(f"<{1 + len(units)}I", 4 * len(units), *units) + b"x\0"


def grapheme_sets() -> dict[str, list[str]]:
    """Precompiled replaces a short grapheme as a whole, which shows where graphemes end."""
    replace = normalizers.Precompiled(charsmap_of_first_bytes(range(1, 256))).normalize_str
    keep_acute = charsmap_of_first_bytes(set(range(1, 256)) - {ACUTE.encode()[0]})
    replace_base = normalizers.Precompiled(keep_acute).normalize_str

    def joins(context: str, last: str) -> bool:
        # An accent on `last` is swallowed only if the two are a grapheme by themselves.
        return replace_base(context + last + ACUTE).endswith(ACUTE)

    def those(test: Callable[[str], bool], among: list[str]) -> list[str]:
        return list(filter(test, among))

    attached = those(lambda c: replace("a" + c) == "x", CHARACTERS)
    leading = those(lambda c: replace(c + "a") == "x", CHARACTERS)
    bases = sorted(set(CHARACTERS) - {*attached, *leading})
    # No key holds a zero byte, so that one control cannot be seen this way.
    controls = ["\0", *those(lambda c: replace(c + ACUTE + ACUTE) == "xx", bases)]
    bases = sorted(set(bases) - set(controls))
    hangul = those(lambda c: joins(c, JAMO_V) or joins(c, JAMO_T), bases)
    jamo = those(lambda c: not is_syllable(c), hangul)
    return {
        "attached": attached,
        "leading": leading,
        "control": controls,
        "pictograph": those(lambda c: joins(c + JOINER, PICTOGRAPH), bases),
        "pictograph_extender": those(
            lambda c: joins(PICTOGRAPH + c + JOINER, PICTOGRAPH), attached
        ),
        "consonant": those(lambda c: joins(c + VIRAMA, CONSONANT), bases),
        "linker": those(lambda c: joins(CONSONANT + c, CONSONANT), attached),
        "conjunct_extender": those(lambda c: joins(CONSONANT + VIRAMA + c, CONSONANT), attached),
        "takes_initial": those(lambda c: joins(c, JAMO_L), hangul),
        "takes_vowel": those(lambda c: joins(c, JAMO_V), hangul),
        "vowel": those(lambda c: joins(c, JAMO_V) and not joins(c, JAMO_L), jamo),
        "final": those(lambda c: not joins(c, JAMO_V), jamo),
        "hangul": hangul,
    }


def as_ranges(characters: Iterable[str]) -> list[int]:
    """Where each run of members starts and stops."""
    codes = set(map(ord, characters))
    return sorted(codes ^ {code + 1 for code in codes})


def main() -> None:
    canonical = changes(normalizers.NFD())
    compatible = changes(normalizers.NFKD())
    cleaned, nmt = bert_changes("clean_text"), changes(normalizers.Nmt())
    sets = {
        "bert_controls": turned_into("", cleaned),
        "bert_spaces": turned_into(" ", cleaned),
        "bert_ideographs": bert_changes("handle_chinese_chars"),
        "bert_accents": set(turned_into("", bert_changes("strip_accents"))) - set(canonical),
        "accents": changes(normalizers.StripAccents()),
        "nmt_controls": turned_into("", nmt),
        "nmt_spaces": turned_into(" ", nmt),
        # These two are Python's, fixed here so that results do not follow its version.
        "decimal_digits": filter(str.isdecimal, CHARACTERS),
        "alphanumerics": filter(str.isalnum, CHARACTERS),
        **{f"grapheme_{name}": members for name, members in grapheme_sets().items()},
    }
    tables = {
        "lowercase": changes(normalizers.Lowercase()),
        "canonical": without_hangul(canonical),
        "compatible": {old: new for old, new in compatible.items() if canonical.get(old) != new},
        "compositions": compositions(without_hangul(canonical)),
        "combining_classes": combining_classes(canonical),
        **{name: as_ranges(members) for name, members in sets.items()},
    }
    lines = (
        f'"{name}":{json.dumps(table, ensure_ascii=False, separators=(",", ":"))}'
        for name, table in tables.items()
    )
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
