"""One output row as text, divided by what is trained."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, groupby, pairwise, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import click

from arrowtok.cli import terminal
from arrowtok.core.columns.list_arrays import IGNORED
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.tokenizer import Tokenizer

_TRAINED, _IGNORED, _UNLABELLED = "trained", "ignored", "text"
# The columns of a preference row, and the role of each one's tokens.
_PREFERENCE = {"prompt_ids": _IGNORED, "chosen_ids": _TRAINED, "rejected_ids": _TRAINED}

# A row's values by column; or a step's settings, as a manifest records them.
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Run:
    """Neighbouring tokens of one role: trained, ignored, a word's label, or just text."""

    role: str
    tokens: int
    text: str


@dataclass(frozen=True)
class Section:
    """A column of ids, or one document of a packed row."""

    name: str
    runs: list[Run]
    padding: int = 0


class _Sequence(NamedTuple):
    """A section before it is decoded: each id with its role."""

    name: str
    tokens: list[tuple[int, str]]
    padding: int = 0


def sections_of(row: Values, tokenizer: Tokenizer, steps: Sequence[Values]) -> list[Section]:
    """The sections of a row that these `steps` wrote."""
    sections = [
        Section(name, _runs(tokenizer, tokens), padding)
        for name, tokens, padding in _sequences(row, steps)
    ]
    if not sections:
        raise ArrowtokError("The row has no column of token ids.")
    return sections


def print_row(title: str, sections: Sequence[Section]) -> None:
    """Print each line of text beside its role, where no text of the user's can stand."""
    runs = [run for section in sections for run in section.runs]
    terminal.heading(f"{title}: {_counts(runs, sum(each.padding for each in sections))}")
    width = max((len(terminal.printable(run.role)) for run in runs), default=0)
    for section in sections:
        if len(sections) > 1:
            terminal.heading(f"{section.name}: {_counts(section.runs, section.padding)}")
        for run in section.runs:
            colour = None if run.role in (_IGNORED, _UNLABELLED) else "green"
            for number, line in enumerate(_lines(run.text)):
                margin = (
                    f"{terminal.printable(run.role):<{width}} {'' if number else run.tokens:>5}"
                )
                terminal.say(
                    click.style(f"  {margin} | {line}", fg=colour, dim=run.role == _IGNORED)
                )


def _sequences(row: Values, steps: Sequence[Values]) -> Iterator[_Sequence]:
    writers = {step.get("output_prefix", ""): step for step in steps if "tokenizer" in step}
    for name in row:
        if name.endswith("input_ids"):
            prefix = name.removesuffix("input_ids")
            yield from _labelled(row, prefix, writers.get(prefix, {}))
        for suffix, role in _PREFERENCE.items():
            if name.endswith(suffix) and name.removesuffix(suffix) + "rejected_ids" in row:
                yield _Sequence(name, [(id, role) for id in row[name] or ()])


def _labelled(row: Values, prefix: str, step: Values) -> Iterator[_Sequence]:
    """The sequences in one column of `input_ids`, which `step` wrote, and in its labels."""
    ids, labels = row[f"{prefix}input_ids"] or [], row.get(f"{prefix}labels") or []
    has_target = "target_column" in step
    if len(labels) == len(ids) and not has_target:
        tokens = [(id, _role(id, label, step)) for id, label in zip(ids, labels, strict=True)]
    else:
        tokens = [(id, _UNLABELLED) for id in ids]
    if not prefix and (lengths := row.get("seq_lengths")):
        for number, (start, end) in enumerate(pairwise(accumulate(lengths, initial=0))):
            padding = len(ids) - end if number == len(lengths) - 1 else 0
            yield _Sequence(f"Document {number}", tokens[start:end], padding)
        return
    real = list(compress(tokens, row.get(f"{prefix}attention_mask") or repeat(1)))
    yield _Sequence(f"{prefix}input_ids", real, len(tokens) - len(real))
    if has_target:
        yield _Sequence(f"{prefix}labels", [(id, _TRAINED) for id in labels if id != IGNORED])


def _role(id: int, label: int, step: Values) -> str:
    if label == IGNORED:
        return _IGNORED
    if label == id and "word_labels_column" not in step:
        return _TRAINED
    name = dict(enumerate(step.get("label_names", ()))).get(label, label)
    return f"label {name}"


def _runs(tokenizer: Tokenizer, tokens: list[tuple[int, str]]) -> list[Run]:
    groups = [(role, [id for id, _ in same]) for role, same in groupby(tokens, itemgetter(1))]
    parts = [ids for _, ids in groups]
    try:
        # Alone, a run may lose its first space, or show a mark such as "##". So each is decoded
        # behind the one before it.
        alone = tokenizer.decode_batch(parts).to_pylist()
        joined = tokenizer.decode_batch([a + b for a, b in pairwise([[], *parts])]).to_pylist()
    except RowError as error:  # A step of the user's may have changed the ids.
        raise ArrowtokError(f"The row cannot be decoded: {error.cause}") from None
    return [
        Run(role, len(ids), both.removeprefix(before) if both.startswith(before) else own)
        for (role, ids), before, own, both in zip(groups, ["", *alone], alone, joined, strict=False)
    ]


def _counts(runs: Sequence[Run], padding: int) -> str:
    trained = sum(run.tokens for run in runs if run.role not in (_IGNORED, _UNLABELLED))
    has_labels = any(run.role != _UNLABELLED for run in runs)
    counts = [terminal.counted(sum(run.tokens for run in runs), "token")]
    counts += [f"{trained:,} trained" if has_labels else "no labels"]
    return ", ".join(counts + [f"{padding:,} of padding"] * bool(padding))


def _lines(text: str) -> list[str]:
    """The lines to print. Each line break is spelled out, and so is a space at either end."""
    marked = re.sub(r"\A | \Z", "␣", text)
    return [terminal.printable(line) for line in re.split(r"(?<=\n)(?!\Z)", marked)]
