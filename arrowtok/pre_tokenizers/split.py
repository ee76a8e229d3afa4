"""Splitting at the matches of a pattern."""

from dataclasses import KW_ONLY, field

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts
from arrowtok.core.regex import AS_PATTERN, Matcher, Regex, matcher_for
from arrowtok.core.roles import PreTokenizer
from arrowtok.kernels.runtime.types import Flags
from arrowtok.kernels.text.splitting import split_at_matches
from arrowtok.pre_tokenizers.behaviors import AS_BEHAVIOR, Behavior, keeps_and_joins
from arrowtok.pre_tokenizers.class_splitter import split_buffer
from arrowtok.settings import settings


@settings
class Split(PreTokenizer):
    r"""Splits at each match of a pattern.

    Args:
        pattern: The delimiter: a literal string, or an `arrowtok.Regex`.
        behavior: What becomes of the delimiters. For "-" in "a-b--c":

            - "removed": a, b, c
            - "isolated": a, -, b, -, -, c
            - "merged_with_previous": a-, b-, -, c
            - "merged_with_next": a, -b, -, -c
            - "contiguous": a, -, b, --, c
        invert: Take the text between the matches as the delimiters.

    Example:
        >>> pre_tokenizers.Split(Regex(r"\d{1,3}"), "isolated")(["in 12345"]).to_pylist()
        [['in ', '123', '45']]
    """

    pattern: str | Regex = field(metadata=AS_PATTERN)
    behavior: Behavior = field(metadata=AS_BEHAVIOR)
    _: KW_ONLY
    invert: bool = False

    def _split(self, pieces: Pieces) -> Pieces:
        matches = self._matcher.find(pieces)
        if self._pieces_are_matches:
            return pieces.narrowed(*matches)
        found = split_buffer(pieces)
        count = split_at_matches(pieces.starts, pieces.ends, *matches, *self._rules, found)
        return pieces.narrowed(*found[:, :count])

    def _cuts(self, after: Cuts) -> Cuts:
        keeps, joins = self._rules
        joins = joins.copy()
        joins[0, 0] = keeps[0]  # The two halves of a gap were one piece, unless it is dropped.
        apart, _ = self._matcher.cuts(joins)
        cuts = apart | (self._matcher.halving_cuts() & after)
        return Cuts(cuts.safe, self._pieces_are_matches and self._matcher.ends_before_last_space)

    @cached_property
    def _matcher(self) -> Matcher:
        return matcher_for(self.pattern)

    @cached_property
    def _rules(self) -> tuple[Flags, Flags]:
        """The tables of `keeps_and_joins`, with 1 for a match and 0 for a gap between matches."""
        keeps, joins = keeps_and_joins(self.behavior)
        return (keeps[::-1].copy(), joins[::-1, ::-1].copy()) if self.invert else (keeps, joins)

    @cached_property
    def _pieces_are_matches(self) -> bool:
        """Whether the matches cover all text and are the words as they are, as with GPT-2."""
        keeps, joins = self._rules
        return bool(self._matcher.tiles and keeps[1] and not joins[1, 1])
