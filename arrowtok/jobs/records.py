"""What each task leaves behind, so that a later run can tell what is done."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, fields
from itertools import zip_longest
from typing import Any

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.folder import BOOKKEEPING, Draft, OutputFolder, json_bytes
from arrowtok.jobs.histogram import Histogram

RECORDS = f"{BOOKKEEPING}/tasks"


@dataclass(frozen=True)
class File:
    """`rows` and `tokens` are 0 in a file that only describes others, such as an index."""

    name: str
    size: int
    checksum: str
    split: str = ""
    rows: int = 0
    tokens: int = 0

    @property
    def is_output(self) -> bool:
        return not self.name.startswith(BOOKKEEPING)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "File":
        return cls(*(stored[each.name] for each in fields(cls)))


@dataclass
class Record:
    files: list[File] = field(default_factory=list)
    input_rows: int = 0
    input_bytes: int = 0
    # What each step counted.
    counts: list[Counter[str]] = field(default_factory=list)
    # As seen in the output.
    lengths: Histogram = field(default_factory=Histogram)
    padding: int = 0
    # Whatever else the task's phase has to tell the next, as JSON.
    notes: dict[str, Any] = field(default_factory=dict)

    def count(self, counts: Iterable[Counter[str]]) -> None:
        pairs = zip_longest(self.counts, counts, fillvalue=Counter[str]())
        # Adding Counters would lose the names whose count is 0.
        self.counts = [
            Counter({name: own[name] + more[name] for name in sorted({*own, *more})})
            for own, more in pairs
        ]

    def to_json(self) -> dict[str, Any]:
        files = [asdict(file) for file in self.files]
        return vars(self) | {"files": files, "lengths": self.lengths._to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        return cls(
            files=[File.from_json(file) for file in stored["files"]],
            input_rows=stored["input_rows"],
            input_bytes=stored["input_bytes"],
            counts=[Counter(own) for own in stored["counts"]],
            lengths=Histogram._from_json(stored["lengths"]),
            padding=stored["padding"],
            notes=stored["notes"],
        )


class Delivery(ExitStack):
    """One task's files, which keep temporary names until `commit`, and are removed without it.

    The record is written before the files are renamed. So every file that arrowtok has put in the
    folder is in some record, and a task is done once its record's files are all there.
    """

    def __init__(self, folder: OutputFolder, task: str, basis: str) -> None:
        super().__init__()
        self.record = Record()
        self._folder, self._name, self._basis = folder, _record_name(task), basis
        self._drafts: list[Draft] = []

    def open(self, name: str) -> Draft:
        return self.enter_context(self._folder.draft(name))

    def add(self, draft: Draft, split: str = "", rows: int = 0, tokens: int = 0) -> None:
        draft.seal()
        self._drafts.append(draft)
        self.record.files.append(File(draft.name, draft.size, draft.checksum, split, rows, tokens))

    def write(self, name: str, blocks: Iterable[Any], split: str = "") -> None:
        draft = self.open(name)
        for block in blocks:
            draft.write(block)
        self.add(draft, split)

    def commit(self) -> Record:
        self._refuse_to_replace_strangers()
        stored = {"basis": self._basis, **self.record.to_json()}
        self._folder.write(self._name, json_bytes(stored))
        for draft in self._drafts:
            draft.publish()
        return self.record

    def _refuse_to_replace_strangers(self) -> None:
        for name in (file.name for file in self.record.files if file.is_output):
            if self._folder.exists(name) and not self._folder.exists(self._name):
                raise ArrowtokError(
                    f"{self._folder} already holds {name}, which arrowtok did not write. "
                    "Move it away, and run the job again."
                )


def whole_records(folder: OutputFolder) -> dict[tuple[str, str], Record]:
    """The records of the tasks that are done, by name and basis."""
    sizes = folder.sizes()
    records = all_records(folder, sizes).items()
    return {key: record for key, record in records if are_whole(record.files, sizes)}


def all_records(folder: OutputFolder, names: Iterable[str]) -> dict[tuple[str, str], Record]:
    """The records among the files `names`. A damaged one is left out, so its task is done again."""
    records = {}
    for name in sorted(names):
        task = name.removeprefix(f"{RECORDS}/").removesuffix(".json")
        if name == _record_name(task):
            try:
                stored = json.loads(folder.read(name))
                records[task, stored["basis"]] = Record.from_json(stored)
            except (ValueError, KeyError, TypeError):
                continue
    return records


def are_whole(files: Iterable[File], sizes: Mapping[str, int]) -> bool:
    return all(sizes.get(file.name) == file.size for file in files)


def _record_name(task: str) -> str:
    return f"{RECORDS}/{task}.json"
