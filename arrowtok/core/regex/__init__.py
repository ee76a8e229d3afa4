"""Finding literals and regular expressions in text, with the meaning that Oniguruma gives them.

A pattern is parsed into a tree, which becomes an automaton for a kernel wherever it can, and a
pattern for the `regex` library otherwise.
"""

from arrowtok.core.regex.matcher import Matcher, Matches
from arrowtok.core.regex.pattern import Regex, matcher_for, pattern_from_json, pattern_to_json
from arrowtok.core.regex.tiktoken_syntax import from_tiktoken_syntax

__all__ = [
    "Matcher",
    "Matches",
    "Regex",
    "from_tiktoken_syntax",
    "matcher_for",
    "pattern_from_json",
    "pattern_to_json",
]
