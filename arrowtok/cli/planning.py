"""From flags to a planned job."""

from dataclasses import fields

from arrowtok.cli.flags import Given, misuse, spelling
from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import ReadOptions
from arrowtok.io.writers import writer_class
from arrowtok.jobs.plan import OutputOptions, Plan
from arrowtok.jobs.recipes.steps import with_format_defaults
from arrowtok.jobs.recipes.tokenizers import Named
from arrowtok.steps.chat import TokenizeChat
from arrowtok.steps.completion import TokenizeCompletion
from arrowtok.steps.format_text import FormatText
from arrowtok.steps.pack import Pack
from arrowtok.steps.protocol import Step
from arrowtok.steps.tokenize import Tokenize

_Kind = type[Tokenize] | type[TokenizeChat] | type[TokenizeCompletion]


def plan_from_flags(
    *,
    inputs: tuple[str, ...],
    tokenizer: Given,
    formatting: Given,
    step: Given,
    packing: Given,
    reading: Given,
    output: Given,
    limit: int | None,
    keep_text: bool,
) -> Plan:
    """Plan the job that the flag groups describe: `FormatText`, a tokenizing step and `Pack`."""
    options, read_options = OutputOptions(**output, limit=limit), ReadOptions(**reading)
    kind = _step_kind(step)
    if keep_text and writer_class(options.format).is_flat:
        raise ArrowtokError(f"--keep-text does not go with {options.format}, which holds only ids.")
    before = [_format_text(formatting, kind, step)] if formatting else []
    after = [_pack(packing, step, keep_text)] if packing else []
    loaded = Named(**tokenizer).load()
    main = kind(loaded, **with_format_defaults(kind, step, loaded, options.format))
    reading_steps: list[Step] = [*before, main]
    consumed = {name for each in reading_steps for name in each.columns_read or ()}
    removed = () if keep_text else sorted(consumed - set(main.columns_written))
    return Plan.of(list(inputs), [*reading_steps, *after], options, read_options, removed)


def _step_kind(given: Given) -> _Kind:
    """The step class that the flags ask for. Refuses flags that it lacks, and pops "chat"."""
    kind: _Kind = Tokenize
    problem = "needs --chat"
    if given.pop("chat", False):
        kind, problem = TokenizeChat, "does not go with --chat"
    elif "prompt_column" in given or "completion_column" in given:
        kind, problem = TokenizeCompletion, "does not go with prompts and completions"
    for name in given:
        if name not in {each.name for each in fields(kind)}:
            raise misuse(f"{spelling(name)} {problem}.")
    return kind


def _format_text(formatting: Given, kind: _Kind, step: Given) -> FormatText:
    """The step that writes the column which the tokenizing step reads."""
    if "template" not in formatting:
        raise misuse("--if-empty needs --format-text.")
    if kind is TokenizeChat:
        raise misuse("--format-text makes text, so it does not go with --chat.")
    column = step.get("column", "text") if kind is Tokenize else step.get("prompt_column", "prompt")
    return FormatText(**formatting, column=column, nulls=step.get("nulls", "error"))


def _pack(packing: Given, step: Given, keep_text: bool) -> Pack:
    if "length" not in packing:
        raise misuse(f"{spelling(next(iter(packing)))} needs --pack.")
    if keep_text or "return_length" in step:
        flag = "--keep-text" if keep_text else "--return-length"
        raise misuse(f"{flag} does not go with --pack, which joins rows.")
    if step.pop("return_position_ids", False):
        packing["return_position_ids"] = True  # They must restart where a packed row does.
    return Pack(**packing)
