"""Seeded random regexes, and texts in which they find something."""

import json

from tests.support import reference_file

LETTERS = [*"aabbcsSkK 1\n-'", "ſ", "K", "ß", "é", "中", "²", "😀"]
FRAGMENTS = [*LETTERS, *"  \t\r.,!_/AZtx09▁", "'s", "'LL", "'re", "ss", "123", "4567", "\r\n"]
FRAGMENTS += [
    *"\u0301\u00a0\u3000\u200d\x00\x85\u0378ǅʰЖの。，€٣Ⅷ한",
    "word",
    " Word",
    "<|endoftext|>",
]

CLASSES = r"""
    . \s \S \w \W \d \h \N [ab] [^a] [a-c\d] [^\s\p{L}] \p{L} \P{Ll} \p{^N} \p{Han} [[:alpha:]]
    [[:^punct:]&&[^b]] [\w&&\D] [k-s] \x61 \u00e9 \x{4e2d} \n \-
""".split()  # noqa: SIM905
COUNTS = ["?", "*", "+", "??", "*?", "+?", "?+", "*+", "++", "{2}", "{1,3}", "{,2}", "{2,}"]
COUNTS += ["{1,2}?", "{1,2}+", "{2}?", "{3,1}"]
ANCHORS = ["$", r"\z", "(?=a)", r"(?!\S)", "(?![ab])"]
BACKTRACKING = ["^", r"\A", r"\Z", r"\b", r"\B", "(?<=a)", r"(?<!\s)", "(?=ab)", "(?>a|ab)", r"\R"]


def random_text(rng, longest=12):
    fragments = rng.choice([LETTERS, LETTERS[:6], FRAGMENTS, FRAGMENTS])
    return "".join(rng.choices(fragments, k=rng.randint(0, longest)))


def random_regex(rng, backtracking=False, depth=2, tail=""):
    def item():
        roll = rng.random()
        if roll < 0.12:
            return rng.choice(ANCHORS + BACKTRACKING if backtracking else ANCHORS)
        if roll < 0.3 and depth:
            opening = rng.choice(["(?:", "(", "(?i:", "(?m:"])
            # Oniguruma will not repeat a group that has a bare anchor for a branch.
            body = random_regex(rng, backtracking, depth - 1, rng.choice(["a", "b", "1+"]))
            atom = f"{opening}{body})"
        else:
            atom = rng.choice(rng.choice([LETTERS, CLASSES]))
        return atom + (rng.choice(COUNTS) if rng.random() < 0.4 else "")

    branches = range(rng.randint(1, 3))
    return "|".join("".join(item() for _ in range(rng.randint(1, 3))) + tail for _ in branches)


def published_patterns():
    """By name, the patterns of well-known tokenizers, as their sources spell them."""
    families = json.loads(reference_file("split-patterns.json").read_text(encoding="utf-8"))
    clip = json.loads(reference_file("clip.tokenizer.json").read_text(encoding="utf-8"))
    return {name: family["patterns"] for name, family in families.items()} | {
        "clip": [clip["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]],
        "falcon": ["[0-9][0-9][0-9]"],
        "characters": ["."],
    }
