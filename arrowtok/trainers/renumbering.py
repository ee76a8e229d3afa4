"""Fitting the rest of a pipeline to a new model: its ids change, and its tokens stay."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count

from arrowtok import processors
from arrowtok.core.added_token import AddedToken
from arrowtok.core.component import Json, to_json
from arrowtok.core.definition import Definition
from arrowtok.core.roles import Model, vocabulary_of
from arrowtok.loaders.added_tokens import as_special
from arrowtok.models import BPE, WordLevel, WordPiece


def tokens_in_use(definition: Definition) -> list[str]:
    """The tokens that the pipeline needs: added ones, roles, and those of template and padding."""
    used = [token.content for _, token in sorted(definition.added_tokens.items())]
    used += definition.special_tokens.values()
    if definition.post_processor is not None:
        # Only the lookups are wanted here: each of the processor's tokens is appended.
        _renumbered(to_json(definition.post_processor), used.append)
    if definition.padding is not None:
        used.append(definition.padding.token)
    return list(dict.fromkeys(used))


def with_model(
    definition: Definition, model: Model, special_tokens: Iterable[str | AddedToken]
) -> Definition:
    """`definition` around `model`. Tokens in use that the model lacks are added after its ids."""
    added = {token.content: token for _, token in sorted(definition.added_tokens.items())}
    for token in special_tokens:
        added[str(token)] = as_special(added.get(token, token) if isinstance(token, str) else token)
    model = _with_unknown_token(model, added)
    ids = dict(vocabulary_of(model))
    fresh_ids = count(max(ids.values()) + 1)
    for spelling in (*added, *tokens_in_use(definition)):
        if spelling not in ids:
            ids[spelling] = next(fresh_ids)
            added.setdefault(spelling, AddedToken(spelling, special=True))
    processor, padding = definition.post_processor, definition.padding
    if processor is not None:
        processor = processors.from_json(_renumbered(to_json(processor), ids.__getitem__))
    return replace(
        definition,
        model=model,
        added_tokens={ids[each]: added[each] for each in sorted(added, key=ids.__getitem__)},
        post_processor=processor,
        padding=padding and replace(padding, id=ids[padding.token]),
    )


def _with_unknown_token(model: Model, added: Mapping[str, AddedToken]) -> Model:
    """`model` with its unknown token in its own vocabulary, since it cannot use an added one."""
    if not isinstance(model, BPE | WordLevel | WordPiece):
        return model
    if model.unk_token is None or model.unk_token in model.vocab or model.unk_token not in added:
        return model
    return replace(model, vocab={**model.vocab, model.unk_token: max(model.vocab.values()) + 1})


def _renumbered(processor: Json, id_of: Callable[[str], int | None]) -> Json:
    """A post-processor's JSON form, with each of its tokens' ids looked up anew."""
    match processor:
        case {"processors": members}:
            return processor | {"processors": [_renumbered(member, id_of) for member in members]}
        case {"cls": [first, _], "sep": [last, _]}:
            return processor | {"cls": [first, id_of(first)], "sep": [last, id_of(last)]}
        case {"special_tokens": groups}:
            groups = {
                name: group | {"ids": list(map(id_of, group["tokens"]))}
                for name, group in groups.items()
            }
            return processor | {"special_tokens": groups}
    return processor
