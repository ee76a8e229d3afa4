"""What is public is kept for good, so public_surface.txt only grows.

After adding something public, list it with `python -m tests.test_public_surface`.
"""

import inspect
from dataclasses import fields, is_dataclass

import click

import arrowtok
from arrowtok import cli
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.io.inputs import ReadOptions
from arrowtok.jobs.histogram import Histogram
from arrowtok.jobs.recipes import recipe, sources, steps, tokenizers
from arrowtok.jobs.report import StepReport
from arrowtok.jobs.scheduling import Progress
from arrowtok.streaming.indexed.batches import Batches
from arrowtok.streaming.indexed.dataset import TokenDataset
from arrowtok.streaming.indexed.view import SourceReport
from arrowtok.streaming.stream import Stream
from arrowtok.tokenizer.transformers_api.encoding import BatchEncoding
from arrowtok.trainers.training import TrainOptions
from tests.support import ROOT

LISTING = ROOT / "tests/public_surface.txt"
# Users are handed these, and never make them.
RESULTS = (BatchEncoding, Histogram, Progress, StepReport, Stream)
RESULTS += (Batches, SourceReport, TokenDataset)
# What the public functions take as **options.
OPTIONS = (EncodeOptions, ReadOptions, TrainOptions)


def parameters(function):
    """Each with its default, and with its position if it can be passed by position."""
    given = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    for position, each in enumerate(given):
        place = f"{position}:" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
        yield place + str(each.replace(annotation=each.empty)).replace(" ", "\\x20")


def members(path, kind):
    own = {name for base in kind.__mro__ if "arrowtok" in base.__module__ for name in vars(base)}
    own |= {each.name for each in fields(kind)} if is_dataclass(kind) else set()
    names = sorted(name for name in own if not name.startswith("_") or name == "__call__")
    methods = [name for name in names if callable(getattr(kind, name, None))]
    taken = () if kind in RESULTS or not is_dataclass(kind) else inspect.signature(kind).parameters
    yield path, [f".{name}" for name in names if name not in taken]
    if kind in (arrowtok.Tokenizer, arrowtok.Step, arrowtok.Context, *RESULTS):
        yield from ((f"{path}.{name}", parameters(getattr(kind, name))) for name in methods)


def python_names(path, thing):
    if inspect.ismodule(thing):
        for name in thing.__all__:
            yield from python_names(f"{path}.{name}", getattr(thing, name))
    elif not inspect.isclass(thing):
        yield path, parameters(thing)
    else:
        if not issubclass(thing, Exception) and thing is not arrowtok.StatefulStep:
            yield path, parameters(thing)
        yield from members(path, thing)


def flags(command):
    for option in command.params:
        if isinstance(option, click.Option):
            yield from (*option.opts, *option.secondary_opts)
            yield from (f"{option.opts[0]}={each}" for each in getattr(option.type, "choices", ()))


def surface():
    """For each public thing, the words that users can write with it."""
    entries = [*python_names("arrowtok", arrowtok)]
    entries += [entry for kind in RESULTS for entry in members(kind.__name__, kind)]
    entries += [(kind.__name__, parameters(kind)) for kind in OPTIONS]
    entries += [(f"command:{name}", flags(each)) for name, each in cli.arrowtok.commands.items()]
    entries += [
        ("recipe", recipe.KEYS),
        ("recipe:output", sorted(recipe.OUTPUT_KEYS)),
        ("recipe:read", sorted(recipe.READ_KEYS)),
        ("recipe:mix", inspect.signature(sources.MixRecipe).parameters),
        ("recipe:sources", sources.SOURCE_KEYS),
        ("recipe:steps", steps._OWN),
        ("recipe:tokenizer", inspect.signature(tokenizers.Named).parameters),
        ("recipe:tokenizer", inspect.signature(tokenizers.Trained).parameters),
        ("recipe:tokenizer", tokenizers.OTHER_KEYS),
    ]
    found = {}
    for name, words in entries:
        found.setdefault(name, []).extend(words)
    return {name: list(dict.fromkeys(words)) for name, words in found.items()}


def pairs(lines):
    return {(name, word) for name, *words in lines for word in ["", *words]}


def listed_and_present():
    listed = pairs(line.split() for line in LISTING.read_text("utf-8").splitlines())
    return listed, pairs([name, *words] for name, words in surface().items())


def test_nothing_public_is_removed_or_changed():
    listed, present = listed_and_present()
    assert sorted(listed - present) == []


def test_nothing_becomes_public_by_accident():
    listed, present = listed_and_present()
    assert sorted(present - listed) == []


if __name__ == "__main__":
    lines = (" ".join([name, *words]) + "\n" for name, words in sorted(surface().items()))
    LISTING.write_text("".join(lines), "utf-8")
