"""Patterns as users and files give them: a literal string, or a `Regex`."""

from functools import lru_cache

from arrowtok.core.component import JsonForm
from arrowtok.core.regex.alphabet import CharacterClasses
from arrowtok.core.regex.automaton import Automaton
from arrowtok.core.regex.matcher import Matcher
from arrowtok.core.regex.nfa import NeedsBacktracking
from arrowtok.core.regex.parser import parse
from arrowtok.core.regex.tree import literal, walk
from arrowtok.core.unicode.classes import CodeSet
from arrowtok.errors import ArrowtokError
from arrowtok.moved import keeps_released_path
from arrowtok.settings import settings


@keeps_released_path
@settings
class Regex:
    r"""A regular expression, where a plain string would be taken literally.

    The syntax and meaning are those of tokenizer.json, which are Oniguruma's: `^` and `$` match at
    every line, `(?m)` lets `.` match a newline, and `x{1,3}+` repeats `x{1,3}`. What is not
    supported, such as `\G`, `\K`, `\X`, conditions and subexpression calls, is refused by name.

    Most patterns run compiled. Those with look-behind, look-ahead of more than one character,
    `^`, `\b` or backreferences run far more slowly, through the `regex` library.

    Args:
        pattern: The expression, in Oniguruma's syntax.

    Example:
        >>> digits = normalizers.Replace(Regex(r"\d+"), "#")
        >>> digits(["flat 101, floor 7"]).to_pylist()
        ['flat #, floor #']
    """

    pattern: str

    def __post_init__(self) -> None:
        parse(self.pattern)


@lru_cache(maxsize=64)
def matcher_for(pattern: str | Regex) -> Matcher:
    """Compile a pattern: to an automaton if possible, and otherwise for backtracking."""
    node = parse(pattern.pattern) if isinstance(pattern, Regex) else literal(pattern)
    alphabet = CharacterClasses(each for each in walk(node) if isinstance(each, CodeSet))
    try:
        return Automaton(node, alphabet)
    except NeedsBacktracking:
        from arrowtok.core.regex.backtracking import Backtracker  # `regex` is slow to import.

        return Backtracker(
            node, alphabet, pattern.pattern if isinstance(pattern, Regex) else pattern
        )


def _pattern_to_json(pattern: str | Regex) -> dict[str, str]:
    return {"Regex": pattern.pattern} if isinstance(pattern, Regex) else {"String": pattern}


def _pattern_from_json(description: object) -> str | Regex:
    match description:
        case {"String": str(text), **others} if not others:
            return text
        case {"Regex": str(text), **others} if not others:
            return Regex(text)
    raise ArrowtokError(
        f'A pattern must be {{"String": ...}} or {{"Regex": ...}}, not {description!r:.80}.'
    )


# The JSON form of a field that holds a string or a `Regex`.
AS_PATTERN = JsonForm(write=_pattern_to_json, read=_pattern_from_json)
