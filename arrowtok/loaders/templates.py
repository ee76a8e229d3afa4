"""Post-processor templates made of a definition's special tokens."""

from dataclasses import asdict, replace

from arrowtok import processors
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.roles import wrap
from arrowtok.core.template import Slot, Special, plain_template
from arrowtok.errors import ArrowtokError

Tokens = list[tuple[str, int]]  # Spellings with their ids.


def role_token(definition: Definition, role: str) -> tuple[str, int]:
    """The spelling and id of a role, such as "sep_token", that a template cannot do without."""
    id = definition.special_id(role)
    if id is None:
        raise ArrowtokError(f"Its template needs the {role}, and the vocabulary has none.")
    return definition.special_tokens[role], id


def with_role_template(definition: Definition, *names: str, single: str, pair: str) -> Definition:
    """`definition` with a template in which each of `names`, such as "eos", stands for a role."""
    groups = []
    for name in names:
        spelling, id = role_token(definition, f"{name}_token")
        groups.append({"id": name, "ids": [id], "tokens": [spelling]})
    template = processors.TemplateProcessing(single=single, pair=pair, special_tokens=groups)
    return replace(definition, post_processor=template)


def with_bos_and_eos(definition: Definition, config: Json) -> Definition:
    """`definition` with the template that `add_bos_token` and `add_eos_token` ask for, if any."""
    roles = ("bos_token", "eos_token")
    before, after = ([role_token(definition, r)] if config.get(f"add_{r}") else [] for r in roles)
    if not before and not after:
        return definition
    return replace(definition, post_processor=_around_each_text(before, after))


def with_ends_switched(definition: Definition, wanted: Json) -> Definition:
    """`definition` with the BOS or EOS put in or taken out of its template, as `wanted` says.

    An end that `add_bos_token` and `add_eos_token` do not mention stays as it is.
    """
    if not wanted.keys() & {"add_bos_token", "add_eos_token"}:
        return definition
    template = plain_template(pair=False)
    if definition.post_processor is not None:
        template = wrap(definition.post_processor, template)
    text = next(at for at, item in enumerate(template) if isinstance(item, Slot))
    ends = [
        [(item.spelling, item.id) for item in items if isinstance(item, Special)]
        for items in (template[:text], template[text:])
    ]
    before = _switched(definition, "bos_token", ends[0], wanted)
    after = _switched(definition, "eos_token", ends[1], wanted)
    if [before, after] == ends:
        return definition
    around = _around_each_text(before, after)
    trims = [processors.ByteLevel(**asdict(trim)) for trim in definition.offset_trims]
    processor = processors.Sequence([*trims, around]) if trims else around
    return replace(definition, post_processor=processor)


def _switched(definition: Definition, role: str, end: Tokens, wanted: Json) -> Tokens:
    """What one end of the template holds once the role's token is switched on or off."""
    if (option := f"add_{role}") not in wanted:
        return end
    if end and [id for _, id in end] != [definition.special_id(role)]:
        raise ArrowtokError(
            f"{option} is not supported for this tokenizer: its template has "
            f"{' '.join(dict(end))} there, not its {role}. Assign a post_processor instead."
        )
    return [role_token(definition, role)] if wanted[option] else []


def _around_each_text(before: Tokens, after: Tokens) -> processors.TemplateProcessing:
    parts = [[*dict(before), slot, *dict(after)] for slot in ("$A", "$B")]
    return processors.TemplateProcessing(
        single=parts[0],
        pair=[*parts[0], *(f"{part}:1" for part in parts[1])],
        special_tokens=list(dict(before + after).items()),
    )
