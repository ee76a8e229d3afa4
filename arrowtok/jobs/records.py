"""What each task leaves behind, so that a later run can tell what is done."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import xxhash

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.drafts import Drafts, File
from arrowtok.io.store.folder import BOOKKEEPING, OutputFolder, json_bytes
from arrowtok.jobs.histogram import Histogram, histogram_from_json, histogram_to_json
from arrowtok.steps.context import StepCounts

RECORDS = f"{BOOKKEEPING}/tasks"
# What tasks write beside the output, and what stays with it: the hashes of `deduplicate`, for the
# next call that appends, and the lists of skipped rows.
HASHES, BAD_ROWS = f"{BOOKKEEPING}/hashes", f"{BOOKKEEPING}/bad_rows"

_FILES_AT_ONCE = 4


@dataclass
class Record:
    """A finished task's files and counts."""

    files: list[File] = field(default_factory=list)
    input_rows: int = 0
    input_bytes: int = 0
    bad_rows: int = 0
    duplicate_rows: int = 0
    steps: list[StepCounts] = field(default_factory=list)
    # False in the records of the first release, which did not count each step's rows.
    has_step_rows: bool = True
    # Whether the last step declares its columns. Any other may change tokens that were counted.
    last_step_declares: bool = False
    # As seen in the output.
    lengths: Histogram = field(default_factory=Histogram)
    padding: int = 0
    # Whatever else the task's phase has to tell the next, as JSON.
    notes: dict[str, Any] = field(default_factory=dict)

    def add(self, other: "Record") -> None:
        """Add another record's counts to this one's."""
        self.input_rows += other.input_rows
        self.input_bytes += other.input_bytes
        self.bad_rows += other.bad_rows
        self.duplicate_rows += other.duplicate_rows
        self.steps += [StepCounts() for _ in other.steps[len(self.steps) :]]
        for own, more in zip(self.steps, other.steps, strict=False):
            own.add(more)
        self.has_step_rows &= other.has_step_rows
        self.last_step_declares |= other.last_step_declares
        self.lengths._merge(other.lengths)
        self.padding += other.padding

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "files": [asdict(file) for file in self.files],
            "steps": [vars(step) for step in self.steps],
            "lengths": histogram_to_json(self.lengths),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        if "steps" not in stored:  # The first release recorded only what built-in steps reported.
            counts = stored["counts"]
            stored = stored | {"steps": [{"reported": each, "counters": {}} for each in counts]}
            stored |= {"has_step_rows": False, "last_step_declares": any(counts[-1:])}
        stored = {"bad_rows": 0, "duplicate_rows": 0} | stored
        own = {each.name: stored[each.name] for each in fields(cls)}
        own["files"] = [file_from_json(file) for file in stored["files"]]
        own["steps"] = [
            StepCounts(**step | {name: Counter(step[name]) for name in ("reported", "counters")})
            for step in stored["steps"]
        ]
        own["lengths"] = histogram_from_json(stored["lengths"])
        return cls(**own)


def summed(records: Iterable[Record]) -> Record:
    """One record with the counts of all."""
    whole = Record()
    for record in records:
        whole.add(record)
    return whole


def file_from_json(stored: dict[str, Any]) -> File:
    return File(*(stored[each.name] for each in fields(File)))


def commit(drafts: Drafts, task: str, basis: str, record: Record) -> None:
    """Store a task's record, and then give its files their names.

    So every file that arrowtok has put in the folder is in some record, and a task is done once
    its record's files are all there.
    """
    folder, record_name = drafts.folder, _record_name(task)
    for name in (file.name for file in record.files if file.is_output):
        if folder.exists(name) and not folder.exists(record_name):
            raise ArrowtokError(
                f"{folder} already holds {name}, which arrowtok did not write. "
                "Move it away, and run the job again."
            )
    stored = {"basis": basis, **record.to_json()}
    folder.write(record_name, json_bytes(stored | {"checksum": _checksum(stored)}))
    drafts.publish()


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
                # The first release wrote no checksum.
                if stored.pop("checksum", None) in (None, _checksum(stored)):
                    records[task, stored["basis"]] = Record.from_json(stored)
            except (ValueError, KeyError, TypeError, AttributeError):
                continue
    return records


def are_whole(files: Iterable[File], sizes: Mapping[str, int]) -> bool:
    return all(sizes.get(file.name) == file.size for file in files)


def damaged_files(folder: OutputFolder, files: Iterable[File]) -> list[File]:
    """Those whose checksums differ, as a power cut can make them.

    A remote store keeps its own checksums, so there only the scratch files are read again.
    """
    read = [
        file for file in files if folder.keeps(file.name) and (folder.local or not file.is_output)
    ]
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        checksums = pool.map(folder.checksum, [file.name for file in read])
        return [file for file, found in zip(read, checksums, strict=True) if found != file.checksum]


def _checksum(stored: dict[str, Any]) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(stored).encode())


def _record_name(task: str) -> str:
    return f"{RECORDS}/{task}.json"
