"""Write arrowtok/core/unicode/classes.txt by asking tokenizers about every character.

Each line is the names of one set, a tab, and the code points at which membership changes.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from regex._regex_core import PROPERTIES
from tokenizers import Regex, normalizers, pre_tokenizers

from arrowtok.core.unicode.classes import CODE_POINTS, TABLE, CodeSet

NamedSets = Iterator[tuple[str, CodeSet]]

EVERY = "".join(chr(code) for code in range(CODE_POINTS) if not 0xD800 <= code < 0xE000)
POSIX = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"
OTHER_PROPERTIES = "any assigned posixpunct"


def spans(pre_tokenizer: pre_tokenizers.PreTokenizer, text: str) -> list[tuple[int, int]]:
    return [span for _, span in pre_tokenizer.pre_tokenize_str(text)]


def kept(pre_tokenizer: pre_tokenizers.PreTokenizer) -> CodeSet:
    return members_of("".join(piece for piece, _ in pre_tokenizer.pre_tokenize_str(EVERY)))


def matched(pattern: str, text: str = EVERY) -> CodeSet:
    """The characters of `text` that a one-character pattern matches."""
    left = normalizers.Replace(Regex(f"(?m:(?!{pattern}).)++"), "").normalize_str(text)
    return members_of(left)


def members_of(text: str) -> CodeSet:
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    flags = np.zeros(int(codes.max(initial=0)) + 2, np.bool_)
    flags[codes] = True
    return CodeSet(tuple(np.flatnonzero(np.diff(flags, prepend=False)).tolist()))


def joining(pre_tokenizer: pre_tokenizers.PreTokenizer, known: str, text: str) -> CodeSet:
    """The characters of `text` that stay in one piece with `known` on both sides."""
    joined = []
    for at in range(0, len(text), 4096):
        probe = known + known.join(text[at : at + 4096]) + known
        for start, end in spans(pre_tokenizer, probe):
            joined += probe[start + 1 + start % 2 : end - 1 : 2]
    return members_of("".join(joined))


def as_text(members: CodeSet) -> str:
    return "".join(map(chr, (members & SCALARS).codes()))


SCALARS = ~CodeSet((0xD800, 0xE000))


def rust_sets() -> NamedSets:
    yield "whitespace", ~kept(pre_tokenizers.WhitespaceSplit()) & SCALARS
    yield "punctuation", ~kept(pre_tokenizers.Punctuation("removed")) & SCALARS
    yield "word", joining(pre_tokenizers.Whitespace(), "a", EVERY)
    yield "numeric", joining(pre_tokenizers.Digits(), "0", EVERY)


def script_sets() -> NamedSets:
    scripts = pre_tokenizers.UnicodeScripts()
    neutral = joining(scripts, "a", EVERY) & joining(scripts, "0", EVERY)
    text = as_text(~neutral)
    groups: dict[str, list[int]] = defaultdict(list)
    for start, end in spans(scripts, text):
        first = text[start]
        leader = next((each for each in groups if len(spans(scripts, each + first)) == 1), first)
        groups[leader] += map(ord, text[start:end])
    for number, codes in enumerate(groups.values()):
        yield f"script:{number}", CodeSet.of(codes)


def property_names() -> list[str]:
    """Candidates only: Oniguruma says which it knows, and what they hold."""
    names = {*PROPERTIES["GC"][1], *PROPERTIES["SCRIPT"][1]}
    names |= {f"in{name}" for name in PROPERTIES["BLOCK"][1]}
    names |= {name for name, (_, values) in PROPERTIES.items() if "TRUE" in values}
    names = {name.lower() for name in names if name.isalnum()}
    return sorted(names | {*POSIX.split(), *OTHER_PROPERTIES.split()})


def oniguruma_sets() -> NamedSets:
    patterns = {name: name for name in (r"\s", r"\d", r"\h", r"\w", r"[\w]")}
    patterns |= {f"[:{name}:]": f"[[:{name}:]]" for name in POSIX.split()}
    patterns |= {name: rf"[\p{{{name}}}]" for name in property_names()}
    for name, pattern in patterns.items():
        try:
            Regex(pattern)
        except Exception:  # tokenizers raises nothing narrower.
            continue
        yield f"onig:{name}", matched(pattern)


def fold_sets() -> NamedSets:
    cased = as_text(matched(r"[\p{Cased}\p{Changes_When_Casefolded}]"))
    # Spaces keep a letter from matching two of its neighbours, as "ß" matches "ss".
    spaced = " ".join(cased)
    groups = {matched(f"(?i:{letter})", spaced) for letter in cased}
    several = sorted(group.edges for group in groups if len(group.codes()) > 1)
    for number, edges in enumerate(several):
        yield f"fold:{number}", CodeSet(edges)


def main() -> None:
    names = defaultdict(list)
    for derive in (rust_sets, script_sets, oniguruma_sets, fold_sets):
        for name, members in derive():
            names[members].append(name)
    lines = (
        f"{' '.join(aliases)}\t{' '.join(f'{edge:x}' for edge in members.edges)}\n"
        for members, aliases in names.items()
    )
    TABLE.write_text("".join(lines), encoding="ascii")


if __name__ == "__main__":
    main()
