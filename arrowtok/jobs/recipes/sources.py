"""A recipe's `[sources]`: inputs that are each tokenized once, and then mixed by `[mix]`."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path

from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import ReadOptions
from arrowtok.jobs.options import OutputOptions
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.recipes.steps import StepRecipe, made_steps, read_steps
from arrowtok.jobs.recipes.tables import list_of, table_of, within
from arrowtok.settings import check_at_least, check_value, settings
from arrowtok.streaming.indexed.dataset import TokenDataset, load
from arrowtok.streaming.indexed.mixing import mix
from arrowtok.tokenizer import Tokenizer

READ_KEYS = {each.name for each in fields(ReadOptions)}
SOURCE_KEYS = (
    *("inputs", "format", "read", "column", "steps"),
    *("deduplicate", "remove_columns", "weight"),
)

# A source's name is that of its folder too.
_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True, kw_only=True)
class SourceRecipe:
    """One `[sources.NAME]` table."""

    name: str
    inputs: list[str]
    reading: ReadOptions
    column: str
    steps: list[StepRecipe]
    deduplicate: str | None
    remove_columns: list[str]
    weight: float | None

    @classmethod
    def read(cls, name: str, given: Json, folder: Path) -> "SourceRecipe":
        table = table_of(given, SOURCE_KEYS)
        if not _NAME.fullmatch(name):
            raise ArrowtokError("Its name may have only letters, digits, '_', '.' and '-'.")
        if not table.get("inputs"):
            raise ArrowtokError("It needs inputs.")
        for key, kind in (("column", str), ("deduplicate", str), ("weight", float)):
            check_value(key, table.get(key), kind | None)
        check_at_least("weight", table.get("weight"), 0)
        with within("read"):
            reading = table_of(table.get("read", {}), READ_KEYS)
        if (
            "format" in table
            and reading.setdefault("input_format", table["format"]) != table["format"]
        ):
            raise ArrowtokError("format and read.input_format are one setting, and they differ.")
        return cls(
            name=name,
            inputs=list_of(str, "inputs", table["inputs"]),
            reading=ReadOptions(**reading),
            column=table.get("column", "text"),
            steps=read_steps(table.get("steps", []), folder),
            deduplicate=table.get("deduplicate"),
            remove_columns=list_of(str, "remove_columns", table.get("remove_columns", [])),
            weight=table.get("weight"),
        )

    def plan(self, tokenizer: Tokenizer | None, limit: int | None) -> Plan:
        """Its job. Where no step tokenizes, a last one does. The text is not stored."""
        recipes = [step.for_documents(self.column) for step in self.steps]
        if not any(step.writes_ids for step in recipes):
            recipes.append(StepRecipe.read({"type": "Tokenize"}, Path()).for_documents(self.column))
        # Arrow, since a mix reads it in random order.
        options = OutputOptions(format="arrow", deduplicate=self.deduplicate, limit=limit)
        steps = made_steps(recipes, tokenizer, options.format)
        texts = {
            step.options["column"]
            for step in recipes
            if "column" in step.options and step.writes_ids
        }
        return Plan.of(
            self.inputs, steps, options, self.reading, sorted({*self.remove_columns, *texts})
        )


@settings
class MixRecipe:
    """A recipe's `[mix]`. `folder` holds a job's folder for each source."""

    _: KW_ONLY
    folder: str
    tokens: int | None = None

    def __post_init__(self) -> None:
        check_at_least("tokens", self.tokens, 1)

    def folder_of(self, source: SourceRecipe) -> str:
        return f"{self.folder.rstrip('/')}/{source.name}"

    def mixed(self, sources: Sequence[SourceRecipe], seed: int) -> TokenDataset:
        """The mix of the sources, whose jobs have finished."""
        weights = {each.name: each.weight for each in sources if each.weight is not None}
        loaded = {each.name: load(self.folder_of(each)) for each in sources}
        return mix(loaded, weights=weights or None, tokens=self.tokens, seed=seed)


def read_sources(given: Json, folder: Path) -> list[SourceRecipe]:
    sources = []
    with within("[sources]"):
        tables = table_of(given)
    for name, table in tables.items():
        with within(f"[sources.{name}]"):
            sources.append(SourceRecipe.read(name, table, folder))
    if len({source.weight is None for source in sources}) > 1:
        raise ArrowtokError("Give every source a weight, or none.")
    if len({name.casefold() for name in tables}) < len(tables):
        raise ArrowtokError("The names of two sources differ only in letter case.")
    return sources
