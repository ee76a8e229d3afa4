"""A whole recipe, checked as far as it can be before any work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from arrowtok.components.component import Json
from arrowtok.errors import ArrowtokError
from arrowtok.jobs.plan import OutputOptions, Plan
from arrowtok.jobs.recipes.document import read_document
from arrowtok.jobs.recipes.steps import StepRecipe
from arrowtok.jobs.recipes.tokenizers import Family, Named, Trained, read_tokenizer
from arrowtok.settings import check_value, refuse_unknown
from arrowtok.sources import ReadOptions
from arrowtok.steps.protocol import Step
from arrowtok.tokenizer import Tokenizer


@dataclass(frozen=True, kw_only=True)
class Recipe:
    inputs: list[str]
    reading: ReadOptions
    tokenizer: Named | Family | Trained | None
    steps: list[StepRecipe]
    output: str
    options: OutputOptions
    remove_columns: list[str]

    @classmethod
    def read(cls, path: Path, overrides: Iterable[str] = ()) -> "Recipe":
        with within(str(path)):
            return cls._of(read_document(path, overrides), path.absolute().parent)

    @classmethod
    def _of(cls, document: Json, folder: Path) -> "Recipe":
        refuse_unknown("A recipe", document, ("inputs", "read", "tokenizer", "steps", "output"))
        for key in ("inputs", "steps", "output"):
            if not document.get(key):
                raise ArrowtokError(f"A recipe needs {key}.")
        with within("[read]"):
            reading = _table(document.get("read", {}), ReadOptions)
        with within("[tokenizer]"):
            table = document.get("tokenizer")
            tokenizer = None if table is None else read_tokenizer(_table(table))
        with within("[output]"):
            output = dict(_table(document["output"], OutputOptions, "path", "remove_columns"))
            path, removed = output.pop("path", None), output.pop("remove_columns", [])
            check_value("path", path, str)
        steps = []
        for number, table in enumerate(_list_of(dict, "steps", document["steps"])):
            with within(f"steps.{number}"):
                steps.append(StepRecipe.read(table, folder))
        return cls(
            inputs=_list_of(str, "inputs", document["inputs"]),
            reading=ReadOptions(**reading),
            tokenizer=tokenizer,
            steps=steps,
            output=path,
            options=OutputOptions(**output),
            remove_columns=_list_of(str, "remove_columns", removed),
        )

    def plan(self) -> tuple[Plan, Tokenizer | None]:
        """Check the steps against the tokenizer and the input, and only then train, if asked."""
        tokenizer = None if self.tokenizer is None else self.tokenizer.load()
        plan = self._plan_with(tokenizer)
        if isinstance(self.tokenizer, Trained):
            tokenizer = self.tokenizer.learn(self.inputs, self.reading)
            plan = self._plan_with(tokenizer)
        return plan, tokenizer

    def _plan_with(self, tokenizer: Tokenizer | None) -> Plan:
        steps: list[Step] = []
        for number, step in enumerate(self.steps):
            with within(f"steps.{number}"):
                steps.append(step.make(tokenizer))
        return Plan.of(self.inputs, steps, self.options, self.reading, self.remove_columns)


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except ArrowtokError as error:
        raise ArrowtokError(f"{place}: {error}") from None


def _table(value: Any, options: Any = None, *more: str) -> Json:
    if not isinstance(value, dict):
        raise ArrowtokError(f"It must be a table, not {value!r:.80}.")
    if options is not None:
        refuse_unknown("It", value, [*(each.name for each in fields(options)), *more])
    return value


def _list_of(kind: type, name: str, value: Any) -> list[Any]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(each, kind) for each in values):
        what = "tables, each under [[steps]]" if kind is dict else "strings"
        raise ArrowtokError(f"{name} must be a list of {what}, not {value!r:.80}.")
    return values
