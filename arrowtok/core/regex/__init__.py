"""Finding literals and regular expressions in text, with the meaning that Oniguruma gives them.

A pattern is parsed into a tree, which becomes an automaton for a kernel wherever it can, and a
pattern for the `regex` library otherwise.
"""

from arrowtok.core.regex.matcher import Matcher
from arrowtok.core.regex.pattern import AS_PATTERN, Regex, matcher_for
from arrowtok.core.regex.tiktoken_syntax import from_tiktoken_syntax

__all__ = ["AS_PATTERN", "Matcher", "Regex", "from_tiktoken_syntax", "matcher_for"]
