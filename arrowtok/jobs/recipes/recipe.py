"""A whole recipe, checked as far as it can be before any work."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path

from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import Inputs, ReadOptions
from arrowtok.jobs.dry_run import sample_of
from arrowtok.jobs.options import OutputOptions
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.recipes.document import read_document
from arrowtok.jobs.recipes.sources import READ_KEYS, MixRecipe, SourceRecipe, read_sources
from arrowtok.jobs.recipes.steps import StepRecipe, made_steps, read_steps
from arrowtok.jobs.recipes.tables import list_of, table_of, within
from arrowtok.jobs.recipes.tokenizers import Family, Named, Trained, read_tokenizer
from arrowtok.resources import configure
from arrowtok.settings import check_value, refuse_unknown
from arrowtok.tokenizer import Tokenizer

KEYS = ("inputs", "read", "sources", "mix", "tokenizer", "steps", "output")
OUTPUT_KEYS = {each.name for each in fields(OutputOptions)} - {"limit"} | {"path", "remove_columns"}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A recipe's checked settings. No tokenizer is loaded, and no input opened, until `plan`."""

    inputs: list[str]
    reading: ReadOptions
    # In place of the inputs, several sources and their mix.
    sources: list[SourceRecipe]
    mix: MixRecipe | None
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
        for key in (
            ("sources", "output") if "sources" in document else ("inputs", "steps", "output")
        ):
            if not document.get(key):
                raise ArrowtokError(f"A recipe needs {key}.")
        with within("[read]"):
            reading = ReadOptions(**table_of(document.get("read", {}), READ_KEYS))
        with within("[tokenizer]"):
            table = table_of(document.get("tokenizer", {}))
            max_tokenizer_bytes = table.pop("max_tokenizer_bytes", None)
            tokenizer = read_tokenizer(table) if "tokenizer" in document else None
        with within("[output]"):
            output = table_of(document["output"], OUTPUT_KEYS)
            path, removed = output.pop("path", None), output.pop("remove_columns", [])
            if not path:
                raise ArrowtokError("It needs the key path.")
            check_value("path", path, str)
            options = OutputOptions(**output)
        if isinstance(tokenizer, Trained) and _is_within(tokenizer.save_to, path):
            raise ArrowtokError("save_to must be outside the output, or readers take it for data.")
        return cls(
            inputs=list_of(str, "inputs", document.get("inputs", [])),
            sources=read_sources(document.get("sources", {}), folder),
            mix=_read_mix(document, path, tokenizer),
            reading=reading,
            tokenizer=tokenizer,
            max_tokenizer_bytes=max_tokenizer_bytes,
            steps=read_steps(document.get("steps", []), folder),
            output=path,
            options=options,
            remove_columns=list_of(str, "remove_columns", removed),
        )

    def plan(self, *, limit: int | None, train_on_sample: bool) -> tuple[Plan, Tokenizer | None]:
        """Load or train the tokenizer, and plan the job.

        The steps are checked against the untrained tokenizer and the input first, so that a mistake
        shows before the training.
        """
        plan = self.plan_with(tokenizer := self.load_tokenizer(), limit, self.inputs)
        if isinstance(self.tokenizer, Trained):
            source = sample_of(plan.source) if train_on_sample else plan.source
            plan = self.plan_with(tokenizer := self.tokenizer.learn(source), limit, self.inputs)
        return plan, tokenizer

    def load_tokenizer(self) -> Tokenizer | None:
        with within("[tokenizer]"):
            configure(max_tokenizer_bytes=self.max_tokenizer_bytes)
            return None if self.tokenizer is None else self.tokenizer.load()

    def plan_with(self, tokenizer: Tokenizer | None, limit: int | None, inputs: Inputs) -> Plan:
        steps = made_steps(self.steps, tokenizer, self.options.format)
        options = replace(self.options, limit=limit)
        return Plan.of(inputs, steps, options, self.reading, self.remove_columns)

    def source_plans(
        self, tokenizer: Tokenizer | None, limit: int | None
    ) -> list[tuple[SourceRecipe, Plan]]:
        """The job of each source. The steps for their mix are checked now too."""
        made_steps(self.steps, tokenizer, self.options.format)
        plans = []
        for source in self.sources:
            with within(f"[sources.{source.name}]"):
                plans.append((source, source.plan(tokenizer, limit)))
        return plans


def _read_mix(document: Json, output: str, tokenizer: object) -> MixRecipe | None:
    if "sources" not in document:
        if "mix" in document:
            raise ArrowtokError("[mix] needs [sources].")
        return None
    for key in ("inputs", "read"):
        if key in document:
            raise ArrowtokError(f"With [sources], {key} belongs to each source.")
    if isinstance(tokenizer, Trained):
        raise ArrowtokError("With [sources], train the tokenizer first, and name its folder.")
    with within("[mix]"):
        table = table_of(document.get("mix", {}), ("folder", "tokens"))
        table.setdefault("folder", f"{output.rstrip('/')}-sources")
        mix = MixRecipe(**table)
        if _is_within(mix.folder, output):
            raise ArrowtokError("folder must be outside the output, or readers take it for data.")
    return mix


def _is_within(path: str, folder: str) -> bool:
    return Path(path).resolve().is_relative_to(Path(folder).resolve())
