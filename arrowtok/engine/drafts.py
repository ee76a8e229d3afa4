"""The route of Unigram models, whose ties depend on the score of the text before them."""

from dataclasses import replace

from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts, Kind
from arrowtok.core.definition import Definition
from arrowtok.core.roles import Model, tokenize
from arrowtok.engine.pipeline import Pipeline
from arrowtok.engine.routes import IdRoute
from arrowtok.engine.unwritten import written
from arrowtok.models import sentencepiece, unigram
from arrowtok.models.drafts import Drafter
from arrowtok.pre_tokenizers.marked_words import MarkedWords, marks_words
from arrowtok.pre_tokenizers.sentencepiece import SentencePieceStretches

# The scanner takes only so much at once, and a text may have no place to be sliced.
_MOST_BYTES = 1 << 28


class DraftRoute(IdRoute):
    """A route that caches each span's draft, and then settles the drafts of each text.

    The engine slices and clips its texts only where the score starts again.
    """

    def __init__(self, pipeline: Pipeline, model: Model, drafter: Drafter) -> None:
        super().__init__(pipeline, lambda words: Lists(*tokenize(model, words)[:2]), Cuts.none())
        self._spans = self._words = None  # Drafts have the whole budget.
        self._drafter = drafter
        self.drafts = IdRoute(pipeline, drafter.draft, drafter.cuts)

    def _uncached(self, texts: Pieces) -> Lists:
        ids = None
        if self.budget and texts.byte_count() <= _MOST_BYTES:
            self.drafts.budget = self.budget
            ids = self._drafter.settle(written(self.drafts.encode_texts(texts)))
        return super()._uncached(texts) if ids is None else ids


def draft_route(definition: Definition, split_special: bool) -> DraftRoute | None:
    """The route for a definition whose drafts show where the score starts again, if it pays."""
    model, splitter = definition.model, definition.pre_tokenizer
    added = definition.added_tokens.values()
    if definition.normalizer is not None and any(token.normalized for token in added):
        return None  # The pipeline would split at those inside a span.
    if isinstance(model, sentencepiece.SentencePiece):
        keeps_whole = isinstance(splitter, SentencePieceStretches | None)
        drafter = sentencepiece.drafter_of(model) if keeps_whole else None
        wanted = Cuts.between()
    elif isinstance(model, unigram.Unigram) and splitter and marks_words(splitter):
        # Tokens such as "</s>" would forbid the best cuts, though they seldom get past the finder.
        specials = [token.content for token in added if token.special and not split_special]
        drafter = unigram.drafter_of(model, specials)
        definition = replace(definition, pre_tokenizer=MarkedWords(splitter))
        # Whole words can be cached without drafts.
        wanted = Cuts.between([Kind.LETTER], [Kind.PUNCTUATION])
    else:
        return None
    if drafter is None:
        return None
    route = DraftRoute(Pipeline(definition, split_special=split_special), model, drafter)
    return route if route.drafts.scanner.cuts & wanted else None
