"""The route of SentencePiece's Unigram, whose ties depend on the score of all the text before."""

from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.definition import Definition
from arrowtok.core.roles import Model, tokenize
from arrowtok.engine.pipeline import Pipeline
from arrowtok.engine.routes import IdRoute
from arrowtok.models.sentencepiece import drafter_of
from arrowtok.models.sentencepiece.drafts import Drafter
from arrowtok.pre_tokenizers.sentencepiece import SentencePieceStretches

# The scanner takes only so much at once, and these texts cannot be sliced.
_MOST_BYTES = 1 << 28


class DraftRoute(IdRoute):
    """A route that caches each span's draft, and then settles the drafts of each whole text.

    It has no cuts or cache of its own, so texts reach it unsliced and unclipped.
    """

    def __init__(self, pipeline: Pipeline, model: Model, drafter: Drafter) -> None:
        super().__init__(pipeline, lambda words: Lists(*tokenize(model, words)[:2]), None)
        self._drafter = drafter
        self.drafts = IdRoute(pipeline, drafter.draft, drafter.cuts)

    def _uncached(self, texts: Pieces) -> Lists:
        if not self.budget or texts.byte_count() > _MOST_BYTES:
            return super()._uncached(texts)
        self.drafts.budget = self.budget
        return self._drafter.settle(self.drafts.encode_texts(texts))


def draft_route(pipeline: Pipeline, definition: Definition) -> DraftRoute | None:
    """The route for a definition whose model has a drafter, if its texts can be cut.

    The score starts again with each piece that the model is given, so nothing may split a text.
    """
    # With a normalizer, the pipeline itself splits at added tokens.
    splits = definition.normalizer is not None
    splits |= not isinstance(definition.pre_tokenizer, SentencePieceStretches | None)
    if splits or not (drafter := drafter_of(definition.model)):
        return None
    route = DraftRoute(pipeline, definition.model, drafter)
    return route if route.drafts.scanner.cuts else None
