"""A whole recipe, checked as far as it can be before any work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import ReadOptions
from arrowtok.jobs.dry_run import sample_of
from arrowtok.jobs.plan import OutputOptions, Plan
from arrowtok.jobs.recipes.document import read_document
from arrowtok.jobs.recipes.steps import StepRecipe
from arrowtok.jobs.recipes.tokenizers import Family, Named, Trained, read_tokenizer
from arrowtok.resources import configure
from arrowtok.settings import check_value, refuse_unknown
from arrowtok.steps.protocol import AnyStep
from arrowtok.tokenizer import Tokenizer

KEYS = ("inputs", "read", "tokenizer", "steps", "output")
READ_KEYS = {each.name for each in fields(ReadOptions)}
OUTPUT_KEYS = {each.name for each in fields(OutputOptions)} - {"limit"} | {"path", "remove_columns"}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A recipe's checked settings. No tokenizer is loaded, and no input opened, until `plan`."""

    inputs: list[str]
    reading: ReadOptions
    tokenizer: Named | Family | Trained | None
    max_tokenizer_bytes: int | None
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
        refuse_unknown("A recipe", document, KEYS)
        for key in ("inputs", "steps", "output"):
            if not document.get(key):
                raise ArrowtokError(f"A recipe needs {key}.")
        with within("[read]"):
            reading = ReadOptions(**_table(document.get("read", {}), READ_KEYS))
        with within("[tokenizer]"):
            table = dict(_table(document.get("tokenizer", {})))
            max_tokenizer_bytes = table.pop("max_tokenizer_bytes", None)
            tokenizer = read_tokenizer(table) if "tokenizer" in document else None
        with within("[output]"):
            output = dict(_table(document["output"], OUTPUT_KEYS))
            path, removed = output.pop("path", None), output.pop("remove_columns", [])
            if not path:
                raise ArrowtokError("It needs the key path.")
            check_value("path", path, str)
            options = OutputOptions(**output)
        if isinstance(tokenizer, Trained) and _is_within(tokenizer.save_to, path):
            raise ArrowtokError("save_to must be outside the output, or readers take it for data.")
        steps = []
        for number, table in enumerate(_list_of(dict, "steps", document["steps"])):
            with within(f"steps.{number}"):
                steps.append(StepRecipe.read(table, folder))
        return cls(
            inputs=_list_of(str, "inputs", document["inputs"]),
            reading=reading,
            tokenizer=tokenizer,
            max_tokenizer_bytes=max_tokenizer_bytes,
            steps=steps,
            output=path,
            options=options,
            remove_columns=_list_of(str, "remove_columns", removed),
        )

    def plan(self, *, limit: int | None, train_on_sample: bool) -> tuple[Plan, Tokenizer | None]:
        """Load or train the tokenizer, and plan the job.

        The steps are checked against the untrained tokenizer and the input first, so that a mistake
        shows before the training.
        """
        options = replace(self.options, limit=limit)
        with within("[tokenizer]"):
            configure(max_tokenizer_bytes=self.max_tokenizer_bytes)
            tokenizer = None if self.tokenizer is None else self.tokenizer.load()
        plan = self._plan_with(tokenizer, options)
        if isinstance(self.tokenizer, Trained):
            source = sample_of(plan.source) if train_on_sample else plan.source
            tokenizer = self.tokenizer.learn(source)
            plan = self._plan_with(tokenizer, options)
        return plan, tokenizer

    def _plan_with(self, tokenizer: Tokenizer | None, options: OutputOptions) -> Plan:
        steps: list[AnyStep] = []
        for number, step in enumerate(self.steps):
            with within(f"steps.{number}"):
                steps.append(step.make(tokenizer, options.format))
        return Plan.of(self.inputs, steps, options, self.reading, self.remove_columns)


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put `place`, a part of the recipe, before the message of any error raised inside."""
    try:
        yield
    except ArrowtokError as error:
        raise ArrowtokError(f"{place}: {error}") from None


def _is_within(path: str, folder: str) -> bool:
    return Path(path).resolve().is_relative_to(Path(folder).resolve())


def _table(value: Any, keys: set[str] | None = None) -> Json:
    """Check that `value` is a TOML table, with no keys but `keys` if they are given."""
    if not isinstance(value, dict):
        raise ArrowtokError(f"It must be a table, not {value!r:.80}.")
    if keys is not None:
        refuse_unknown("It", value, keys)
    return value


def _list_of(kind: type, name: str, value: Any) -> list[Any]:
    """Check that `value` is a list of `kind`. A lone string counts as a list of one."""
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(each, kind) for each in values):
        what = "tables, each under [[steps]]" if kind is dict else "strings"
        raise ArrowtokError(f"{name} must be a list of {what}, not {value!r:.80}.")
    return values
