"""Blending datasets by shares of tokens."""

import math
import warnings
from collections.abc import Mapping
from fractions import Fraction

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.settings import check_at_least, check_value, strict_options
from arrowtok.streaming.indexed.agreement import common_schema, common_tokenizers
from arrowtok.streaming.indexed.dataset import TokenDataset
from arrowtok.streaming.indexed.mixed import Mixed
from arrowtok.streaming.indexed.view import View

MOST_TOKENS = 10**14
_SHARE_TOLERANCE = 0.01


@strict_options
def mix(
    sources: Mapping[str, TokenDataset],
    *,
    weights: Mapping[str, float] | None = None,
    tokens: int | None = None,
    seed: int = 0,
) -> TokenDataset:
    """Blend datasets of one tokenizer, so that each has its share of the tokens throughout.

    Rows stay whole, and gain a column "source". A source that is too small is repeated: whole
    epochs first, each in a new order. The result's `sources` say how much each one gave.

    Args:
        sources: Datasets by name, as `load`, `mix` and `windows` return them.
        weights: For each name, its share of the tokens, on any scale. By default its own tokens.
        tokens: The budget. Each source goes past its part of that by less than a row. By default
            as many as need no source to repeat.
        seed: Chooses the rows and their order.

    Example:
        >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"))
        >>> report = run("fixtures/reviews.parquet", "out", step, validation_share=0.1)
        >>> parts = {"large": load("out"), "small": load("out", split="validation")}
        >>> data = mix(parts, weights={"large": 7, "small": 3}, tokens=100_000)
        >>> round(data.sources["small"].tokens / data.tokens, 2)
        0.3
    """
    views = _views(sources)
    for name, value, kind, least in (("tokens", tokens, int | None, 1), ("seed", seed, int, 0)):
        check_value(name, value, kind)
        check_at_least(name, value, least)
    if tokens is not None and tokens > MOST_TOKENS:
        raise ArrowtokError(f"tokens must be at most {MOST_TOKENS:,}, not {tokens:,}.")
    shares = _shares(views, weights)
    most = min(views[name].tokens / share for name, share in shares.items() if share)
    budget = most if tokens is None else int(tokens)
    quotas = {name: math.ceil(budget * share) for name, share in shares.items()}
    tokenizers = common_tokenizers(views)
    mixed = Mixed(views, quotas, int(seed), common_schema(views), tokenizers)
    _warn_of_missed_shares(mixed, shares)
    return TokenDataset(mixed)


def _views(sources: Mapping[str, TokenDataset]) -> dict[str, View]:
    if not isinstance(sources, Mapping) or not sources:
        raise ArrowtokError(f"sources must be a dict of datasets by name, not {sources!r:.80}.")
    for name, source in sources.items():
        check_value("A source's name", name, str)
        if not isinstance(source, TokenDataset):
            raise ArrowtokError(
                f"The source {name!r} must be what arrowtok.load returns, not {source!r:.80}."
            )
        source._view.require_rows()
    return {name: source._view for name, source in sources.items()}


def _shares(views: Mapping[str, View], weights: Mapping[str, float] | None) -> dict[str, Fraction]:
    """Each source's share of the tokens. They add up to exactly 1."""
    if weights is None:
        weights = {name: view.tokens for name, view in views.items()}
    if not isinstance(weights, Mapping) or set(weights) != set(views):
        raise ArrowtokError(
            f"weights must be a dict with a number for each of {', '.join(map(repr, views))}, "
            f"not {weights!r:.200}."
        )
    for name, weight in weights.items():
        check_value(f"The weight of {name!r}", weight, float)
        if not 0 <= weight < math.inf:
            raise ArrowtokError(f"The weight of {name!r} must be 0 or more, and finite: {weight}.")
        if weight and not views[name].tokens:
            raise ArrowtokError(f"{name!r} has no tokens. Leave it out, or give it the weight 0.")
    # By way of their decimals, so that 0.7 and 0.3 give the same mix as 7 and 3.
    exact = {name: Fraction(str(weights[name])) for name in views}
    if not (total := sum(exact.values())):
        raise ArrowtokError("A mix needs a source that has tokens, and a weight above 0.")
    return {name: weight / total for name, weight in exact.items()}


def _warn_of_missed_shares(mixed: Mixed, shares: Mapping[str, Fraction]) -> None:
    given = {name: each.tokens / mixed.tokens for name, each in mixed.sources.items()}
    worst = max(given, key=lambda name: abs(given[name] - shares[name]))
    if abs(given[worst] - shares[worst]) > _SHARE_TOLERANCE:
        warnings.warn(
            f"{worst!r} has {given[worst]:.1%} of the tokens, not {float(shares[worst]):.1%}, "
            "since rows stay whole. Ask for more tokens, or mix the sources' windows.",
            ArrowtokWarning,
            stacklevel=4,
        )
