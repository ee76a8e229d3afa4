"""What `(?i)` makes of characters. Oniguruma also lets one stand for several: "ß" for "ss"."""

from functools import cache

import numpy as np

from arrowtok.core.regex.tree import Node, chain, choice
from arrowtok.core.unicode.classes import CodeSet, code_set, code_sets


def any_case(members: CodeSet) -> CodeSet:
    """`members` and their one-character case variants."""
    variants = _variants()
    cased = np.fromiter(variants, np.int64)
    found = (variants[code] for code in cased[members.holds(cased)].tolist())
    return members | CodeSet.from_ranges(span for each in found for span in each.ranges())


def caseless_class(members: CodeSet) -> Node:
    """A bracketed class, not negated, under `(?i)`. It also matches its members' expansions."""
    members = any_case(members)
    expansions = _expansions()
    held = members.holds(np.array([each.edges[0] for each in expansions.values()]))
    spelled = (_letter_by_letter(text) for text, has in zip(expansions, held, strict=True) if has)
    return choice([members, *spelled])


def caseless_text(text: str) -> Node:
    """Literal text under `(?i)`."""
    parts: list[Node] = []
    while text:
        length, folded = _leading_expansion(text)
        if folded:
            parts.append(choice([_letter_by_letter(folded), _expansions()[folded]]))
        else:
            parts.append(_letter_by_letter(text[0]))
        text = text[length:]
    return chain(parts)


def _leading_expansion(text: str) -> tuple[int, str]:
    """How many characters at the start of `text` fold to one expansion, and which."""
    for length in (1, 3, 2):
        folded = text[:length].casefold()
        if folded in _expansions() and length in (1, len(folded)):
            return length, folded
    return 1, ""


def _letter_by_letter(text: str) -> Node:
    return chain([_variants().get(code, CodeSet.of([code])) for code in map(ord, text)])


@cache
def _variants() -> dict[int, CodeSet]:
    return {code: group for group in code_sets("fold:") for code in group.codes()}


@cache
def _expansions() -> dict[str, CodeSet]:
    """Maps each expansion, such as "ss", to the characters that fold to it, in any Python."""
    found: dict[str, list[int]] = {}
    for code in code_set("onig:cased").codes():
        if len(folded := chr(code).casefold()) > 1:
            found.setdefault(folded, []).append(code)
    return {folded: CodeSet.of(codes) for folded, codes in found.items()}
