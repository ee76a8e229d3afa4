"""Post-processor templates made of a definition's special tokens."""

from dataclasses import replace

from arrowtok import processors
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.errors import ArrowtokError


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
    parts = [[*dict(before), slot, *dict(after)] for slot in ("$A", "$B")]
    template = processors.TemplateProcessing(
        single=parts[0],
        pair=[*parts[0], *(f"{part}:1" for part in parts[1])],
        special_tokens=list(dict(before + after).items()),
    )
    return replace(definition, post_processor=template)
