"""A recipe's `[[steps]]`: arrowtok's own by class name, and users' as `module:function`."""

import importlib
import inspect
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import arrowtok
from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError, did_you_mean
from arrowtok.io.writers import writer_class
from arrowtok.jobs.recipes.conditions import all_of
from arrowtok.jobs.recipes.tables import list_of, within
from arrowtok.jobs.recipes.tokenizers import check_call
from arrowtok.settings import check_value
from arrowtok.steps.builtin import BuiltinStep
from arrowtok.steps.builtin.tokenizing import TokenizingStep
from arrowtok.steps.chunk import Chunk
from arrowtok.steps.filter import Filter
from arrowtok.steps.protocol import takes_context
from arrowtok.steps.tokenize import Tokenize
from arrowtok.tokenizer import Tokenizer, definition_of

# A recipe can name every step that is public.
_OWN: dict[str, type] = {
    name: kind
    for name, home in arrowtok.HOMES.items()
    if home.startswith("steps.") and issubclass(kind := getattr(arrowtok, name), BuiltinStep)
}


@dataclass(frozen=True)
class StepRecipe:
    """One `[[steps]]` table: the class or function that it names, and its other keys."""

    maker: Any
    options: Json

    @classmethod
    def read(cls, table: Json, folder: Path) -> "StepRecipe":
        """Check a table, and import what it names.

        A user's module is looked for in `folder` first.
        """
        options = dict(table)
        name = options.pop("type", None)
        if name is None:
            raise ArrowtokError(f"It needs a type: {', '.join(_OWN)}, or your module:function.")
        check_value("type", name, str)
        recipe = cls(_imported(name, folder) if ":" in name else _own(name), options)
        if recipe.maker is Filter:
            check_call(name, all_of, options)
            return cls(Filter, {"expression": all_of(**options)})
        takes_argument = recipe.needs_tokenizer or not inspect.isclass(recipe.maker)
        # A job gives a function its context.
        supplied = {"context": None} if takes_argument and takes_context(recipe.maker, 1) else {}
        check_call(name, recipe.maker, supplied | options, *[None] * takes_argument)
        return recipe

    @property
    def needs_tokenizer(self) -> bool:
        return inspect.isclass(self.maker) and issubclass(self.maker, TokenizingStep)

    @property
    def writes_ids(self) -> bool:
        return self.needs_tokenizer and self.maker is not arrowtok.Chunk

    def for_documents(self, column: str) -> "StepRecipe":
        """This step as a source has it: by default on that column, and ending rows with EOS."""
        defaults: Json = {"column": column} if self.maker in (Tokenize, arrowtok.Chunk) else {}
        if self.maker is Tokenize:
            defaults["append_eos"] = True
        return StepRecipe(self.maker, defaults | self.options)

    def make(self, tokenizer: Tokenizer | None, format: str) -> Any:
        """Build the step, for a job whose output has this `format`."""
        if not inspect.isclass(self.maker):
            return partial(self.maker, **self.options) if self.options else self.maker
        if not self.needs_tokenizer:
            return self.maker(**self.options)
        if tokenizer is None:
            raise ArrowtokError(f"{self.maker.__name__} needs a tokenizer, and none is named.")
        options = with_format_defaults(self.maker, self.options, tokenizer, format)
        return self.maker(tokenizer, **options)  # type: ignore[call-arg]


def read_steps(tables: Any, folder: Path) -> list[StepRecipe]:
    steps = []
    for number, table in enumerate(list_of(dict, "steps", tables)):
        with within(f"steps.{number}"):
            steps.append(StepRecipe.read(table, folder))
    return steps


def made_steps(recipes: list[StepRecipe], tokenizer: Tokenizer | None, format: str) -> list[Any]:
    steps = []
    for number, recipe in enumerate(recipes):
        with within(f"steps.{number}"):
            steps.append(recipe.make(tokenizer, format))
    return steps


def with_format_defaults(kind: type, options: Json, tokenizer: Tokenizer, format: str) -> Json:
    """A step's options, with `append_eos` on by default for `Tokenize` in a flat format.

    In a flat file only an EOS shows a model where a document ends. `Chunk` leaves room for it.
    """
    if kind not in (Tokenize, Chunk) or not writer_class(format).is_flat or "append_eos" in options:
        return options
    if definition_of(tokenizer).special_id("eos_token") is None:
        raise ArrowtokError(
            f"In the format {format} each row ends with EOS, and this tokenizer has none. Name one "
            "as eos_token, or go without by append_eos=False."
        )
    return {**options, "append_eos": True}


def _own(name: str) -> type:
    if name not in _OWN:
        advice = did_you_mean(name, _OWN)
        raise ArrowtokError(f"There is no step {name!r}. {advice} Yours is module:function.")
    return _OWN[name]


def _imported(name: str, folder: Path) -> Any:
    """The function or class that `module:name` names."""
    module_name, _, attribute = name.partition(":")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))  # It stays, for workers that import the module again.
    try:
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError, ValueError, TypeError) as error:
        raise ArrowtokError(f"The module of {name!r} cannot be imported: {error}.") from None
    if not callable(found := getattr(module, attribute, None)):
        functions = [each for each, value in vars(module).items() if callable(value)]
        advice = did_you_mean(attribute, functions)
        raise ArrowtokError(f"{module_name} has no function or class {attribute!r}. {advice}")
    return found
