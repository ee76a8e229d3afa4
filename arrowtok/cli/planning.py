"""From flags to a planned job."""

from dataclasses import fields, replace

from arrowtok.cli.flags import Given, misuse, spelling
from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import ReadOptions
from arrowtok.io.writers import writer_class
from arrowtok.jobs.groups import counting
from arrowtok.jobs.options import OutputOptions
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.recipes.steps import with_format_defaults
from arrowtok.jobs.recipes.tokenizers import Named
from arrowtok.steps.chain import Chain
from arrowtok.steps.chat import TokenizeChat
from arrowtok.steps.completion import TokenizeCompletion
from arrowtok.steps.format_text import FormatText
from arrowtok.steps.pack import Pack
from arrowtok.steps.preference import TokenizePreference
from arrowtok.steps.protocol import Step
from arrowtok.steps.tokenize import Tokenize

_Kind = type[Tokenize | TokenizeChat | TokenizeCompletion | TokenizePreference]
# What is said of a flag that the step lacks.
_UNFIT = {
    Tokenize: "needs --chat",
    TokenizeChat: "does not go with --chat",
    TokenizeCompletion: "does not go with prompts and completions",
    TokenizePreference: "does not go with preference pairs",
}


def plan_from_flags(
    *,
    inputs: tuple[str, ...],
    tokenizer: Given,
    formatting: Given,
    step: Given,
    fine_tuning: Given,
    packing: Given,
    reading: Given,
    output: Given,
    limit: int | None,
    keep_text: bool,
    is_grouped: bool = False,
    by: str | None = None,
) -> Plan:
    """Plan the job that the flag groups describe: `FormatText`, a tokenizing step and `Pack`.

    One that `is_grouped` counts text and tokens, for each value of the column `by`.
    """
    unwanted = set(output.pop("remove_columns", ()))
    if output.pop("shuffle_documents", False):
        if "shuffle" in output:
            raise misuse("--shuffle-documents does not go with --shuffle.")
        output["shuffle"] = "documents"
    options, read_options = OutputOptions(**output, limit=limit), ReadOptions(**reading)
    step = step | fine_tuning
    kind = _step_kind(step)
    if keep_text and writer_class(options.format).is_flat:
        raise ArrowtokError(f"--keep-text does not go with {options.format}, which holds only ids.")
    before = [_format_text(formatting, kind, step)] if formatting else []
    after = [_pack(packing, kind, step, keep_text)] if packing else []
    _refuse_unfit(kind, step)
    if kind is TokenizePreference and step.get("prompt_column") == "" and not formatting:
        step["prompt_column"] = None
    loaded = Named(**tokenizer).load()
    main = kind(loaded, **with_format_defaults(kind, step, loaded, options.format))
    reading_steps: list[Step] = [*before, main]
    consumed = {name for each in reading_steps for name in each.columns_read or ()}
    kept = {*main.columns_written, *packing.get("document_columns", ())}
    removed = unwanted if keep_text else unwanted | consumed - kept
    # Pairs may come without the default column of prompts, which only the opened input shows.
    may_lack = kind is TokenizePreference and "prompt_column" not in step and not formatting
    certain = removed - {"prompt"} if may_lack else removed
    steps = [*before, *(counting(main, by) if is_grouped else [main]), *after]
    plan = Plan.of(list(inputs), steps, options, read_options, sorted(certain))
    if certain != removed and "prompt" in (schema := plan.source.schema).names:
        chain = Chain(plan.chain.steps, schema, remove_columns=sorted(removed), seed=options.seed)
        return replace(plan, chain=chain)
    return plan


def _step_kind(given: Given) -> _Kind:
    """The step class that the flags ask for. Pops the switches that only choose it."""
    if given.pop("chat", False):
        return TokenizeChat
    if given.pop("preference", False) or {"chosen_column", "rejected_column"} & given.keys():
        return TokenizePreference
    return TokenizeCompletion if {"prompt_column", "completion_column"} & given.keys() else Tokenize


def _refuse_unfit(kind: _Kind, given: Given) -> None:
    """Refuse the flags that this kind of step lacks."""
    for name in given:
        if name not in {each.name for each in fields(kind)}:
            needs_pack = name == "long_rows" and kind is Tokenize
            raise misuse(f"{spelling(name)} {'needs --pack' if needs_pack else _UNFIT[kind]}.")


def _format_text(formatting: Given, kind: _Kind, step: Given) -> FormatText:
    """The step that writes the column which the tokenizing step reads."""
    if "template" not in formatting:
        raise misuse("--if-empty needs --format-text.")
    if kind is TokenizeChat:
        raise misuse("--format-text makes text, so it does not go with --chat.")
    column = step.get("column", "text") if kind is Tokenize else step.get("prompt_column", "prompt")
    return FormatText(**formatting, column=column, nulls=step.get("nulls", "error"))


def _pack(packing: Given, kind: _Kind, step: Given, keep_text: bool) -> Pack:
    """The packing step. It takes from `step` the flags that are its own when there is one."""
    if "length" not in packing:
        raise misuse(f"{spelling(next(iter(packing)))} needs --pack.")
    if kind is TokenizePreference:
        raise misuse(f"--pack {_UNFIT[kind]}.")
    if keep_text or "return_length" in step:
        flag = "--keep-text" if keep_text else "--return-length"
        raise misuse(f"{flag} does not go with --pack, which joins rows.")
    if step.pop("return_position_ids", False):
        packing["return_position_ids"] = True  # They must restart where a packed row does.
    # Only best fit has long rows of its own.
    if "long_rows" in step and (kind is Tokenize or packing.get("strategy") == "best_fit"):
        packing["long_rows"] = step.pop("long_rows")
    return Pack(**packing)
