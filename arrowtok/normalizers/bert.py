"""BERT's normalizer, whose four steps run as one table."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY
from functools import cache

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts, edge_kinds, edges
from arrowtok.core.roles import Normalizer
from arrowtok.core.unicode import mappings
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.core.unicode.mappings import Mapping
from arrowtok.normalizers.character_map import CharacterMap, spell
from arrowtok.normalizers.characters import lowercase, removal
from arrowtok.normalizers.forms import Form, form
from arrowtok.normalizers.kinds import may_be_anything
from arrowtok.settings import settings


@settings
class BertNormalizer(Normalizer):
    r"""Cleans text as BERT does. The steps run in the order of the arguments.

    Args:
        clean_text: Remove control characters, and turn all whitespace into spaces.
        handle_chinese_chars: Put spaces around each Chinese character.
        strip_accents: Remove accents. None follows `lowercase`.
        lowercase: Lowercase the text.

    Example:
        >>> normalizers.BertNormalizer()(["Héllo\tWorld"]).to_pylist()
        ['hello world']
    """

    _: KW_ONLY
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True

    def _normalize(self, pieces: Pieces) -> Pieces:
        result, order_matters = _as_one_table(self).watching(pieces)
        return _run(_steps(self), pieces) if order_matters else result

    def _cuts(self, after: Cuts) -> Cuts:
        lasts, firsts = edge_kinds(_as_one_table(self))
        cuts = after.before_change(lasts, firsts)
        # Marks are sorted before most are deleted, and meet across deleted control characters.
        return cuts - Cuts.between(rights=may_be_anything(firsts)) if self._strips_accents else cuts

    @property
    def _strips_accents(self) -> bool:
        return self.lowercase if self.strip_accents is None else self.strip_accents


@cache
def _steps(options: BertNormalizer) -> list[CharacterMap | Form]:
    """The steps that `options` turn on, to be run one after another."""
    steps: list[CharacterMap | Form] = []
    if options.clean_text:
        steps.append(removal("bert_controls", "bert_spaces"))
    if options.handle_chinese_chars:
        ideographs = mappings.members("bert_ideographs")
        steps.append(CharacterMap.of(Mapping.of_columns(ideographs, 0x20, ideographs, 0x20)))
    if options._strips_accents:
        steps += form(compatible=False, composed=False), removal("bert_accents")
    if options.lowercase:
        steps.append(lowercase())
    return steps


@cache
def _as_one_table(options: BertNormalizer) -> CharacterMap:
    """All steps as one character map, which does everything but sort combining marks.

    The map reports the few marks that stripping accents leaves. Their order may matter, so text
    that has one must go through `_steps`.
    """
    steps = [step.decompose if isinstance(step, Form) else step for step in _steps(options)]
    changed = np.zeros(CODE_POINTS, np.bool_)
    for step in steps:
        changed[step.codes] = True
    marks = mappings.combining_classes()[0]
    changed[marks] |= options._strips_accents
    codes = np.flatnonzero(changed)
    results = _run(steps, spell(codes))
    watched = np.isin(edges(results)[1], marks, kind="table") if options._strips_accents else None
    return CharacterMap(codes, results, watched)


def _run(steps: Iterable[Callable[[Pieces], Pieces]], pieces: Pieces) -> Pieces:
    for step in steps:
        pieces = step(pieces)
    return pieces
