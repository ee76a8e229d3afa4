"""The warning for a job whose steps' settings make it lose much of its input."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from arrowtok.errors import ArrowtokWarning
from arrowtok.jobs.records import Record, summed
from arrowtok.steps.identity import step_title
from arrowtok.steps.protocol import Step

# A job warns when it loses more than one token in this many.
_ONE_IN = 10


class _Loss(NamedTuple):
    """The tokens that one setting of a step cost."""

    tokens: int
    # What the step did and what to do about it, with a place for the number.
    wording: str
    is_estimate: bool = False


def loss_message(steps: Sequence[Step], records: Iterable[Record], subject: str = "The job") -> str:
    """What the tasks lost, to which settings, and how to keep it. "" for a tenth or less."""
    reported = [each.reported for each in summed(records).steps]
    losses = [
        (step_title(index, step), loss)
        for index, (step, counts) in enumerate(zip(steps, reported, strict=False))
        for loss in (*_truncated(step, counts), *_dropped(step, counts))
        if loss.tokens
    ]
    lost = sum(loss.tokens for _, loss in losses)
    whole = max(_all_tokens(reported), lost)
    if lost * _ONE_IN <= whole:
        return ""
    about = "about " * any(loss.is_estimate for _, loss in losses)
    sentences = [f"{subject} lost {about}{lost / whole:.1%} of its {whole:,} tokens."]
    for title, loss in sorted(losses, key=lambda each: -each[1].tokens):
        amount = f"{'about ' * loss.is_estimate}{loss.tokens:,}"
        sentences.append(f"{title[0].upper()}{title[1:]} {loss.wording.format(amount)}.")
    return " ".join(sentences)


def warn_of_loss(message: str) -> None:
    warnings.warn(message, ArrowtokWarning, stacklevel=4)  # At the call of `run`.


def _all_tokens(reported: Sequence[Counter[str]]) -> int:
    """How many tokens there were before any loss. Packing is given tokens, and makes none."""
    names = ("tokens", "target_tokens", "truncated_tokens", "dropped_tokens")
    sizes = [(sum(counts[name] for name in names), "capacity" in counts) for counts in reported]
    made = sum(size for size, packs in sizes if not packs)
    return max([made, *(size for size, packs in sizes if packs)])


def _truncated(step: Step, counts: Counter[str]) -> Iterator[_Loss]:
    of_targets = counts["truncated_target_tokens"]
    cause = _limit(step)
    if hasattr(step, "return_overflowing_tokens"):
        cause += ", or keep the rest in further rows with return_overflowing_tokens=True"
    yield _Loss(counts["truncated_tokens"] - of_targets, f"cut {{}} off rows over {cause}", True)
    yield _Loss(of_targets, "cut {} off long targets: set a larger max_target_length", True)


def _dropped(step: Step, counts: Counter[str]) -> Iterator[_Loss]:
    remainder = counts["remainder_tokens"]
    yield _Loss(remainder, "dropped {} in the last, short row: set remainder='keep'")
    # A step with none of these settings is the user's own filter.
    if causes := list(_dropping_settings(step, counts)):
        wording = "dropped {} in rows " + "; and in rows ".join(causes)
        yield _Loss(counts["dropped_tokens"] - remainder, wording)


def _dropping_settings(step: Step, counts: Counter[str]) -> Iterator[str]:
    """For each setting by which a step left tokens out: of which rows, and the remedy."""
    if "capacity" in counts and getattr(step, "long_rows", None) in ("truncate", "drop"):
        yield "too long to pack: set long_rows='split', or raise Pack(length=...)"
    # Each of these is both a setting and a count.
    untrained, incomplete = (
        counts[name] if getattr(step, name, None) == "drop" else 0
        for name in ("untrained_rows", "incomplete_rows")
    )
    if hasattr(step, "max_length") and counts["dropped_rows"] > untrained + incomplete:
        yield f"over {_limit(step)}"
    if untrained:
        cut = "raise max_length if it cut off their replies, or " * bool(
            getattr(step, "max_length", None)
        )
        yield f"with nothing to train: {cut}set untrained_rows='keep'"
    if incomplete:
        yield "that are rendered in part: pass another chat_template, or set incomplete_rows='keep'"


def _limit(step: Step) -> str:
    """The length that a step holds rows to, and the remedy."""
    if limit := getattr(step, "max_length", None):
        return f"a max_length of {limit:,}: raise it"
    return "the limit: set a larger max_length"
