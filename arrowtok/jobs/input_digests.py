"""Digests of a job's large local inputs, which tell a copied or touched file from an edited one.

The version of such a file is its size, its time and samples. Its whole content is hashed once: as
the job starts if the input is small, and otherwise by the task that reads the file's first rows.
"""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from arrowtok.io.files import FileSource
from arrowtok.io.source import Source
from arrowtok.io.store.addresses import public
from arrowtok.io.store.folder import BOOKKEEPING, OutputFolder, json_bytes
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.units import Unit
from arrowtok.jobs.manifest import Manifest
from arrowtok.jobs.records import all_records
from arrowtok.resources import in_threads

DIGESTS = f"{BOOKKEEPING}/inputs"

_HASHED_AT_START_BYTES = 1 << 30
_FILES_AT_ONCE = 8


def sampled_versions(source: Source) -> dict[str, str]:
    """For each file whose version holds its time, the version without that."""
    files = _sampled_files(source).items()
    return {source.names[number]: file.version(portable=True) for number, file in files}


def record_at_start(folder: OutputFolder, source: Source) -> None:
    """Record the digests of all files, unless that would hold up the job."""
    files = _sampled_files(source)
    if sum(file.size for file in files.values()) <= _HASHED_AT_START_BYTES:
        _record(folder, files)


def record_for_unit(folder: OutputFolder, source: Source, unit: Unit) -> None:
    """Record the digests of the files that begin in a unit. A job with a limit records none."""
    if source.units[-1].limit is None and folder.keeps(DIGESTS):
        before = source.units[unit.index - 1].fragments[-1:] if unit.index else ()
        begun = {each.file for each in unit.fragments} - {each.file for each in before}
        _record(folder, _sampled_files(source, begun))


def recorded_digest(folder: OutputFolder, number: int) -> str | None:
    return recorded[1] if (recorded := _recorded(folder, number)) else None


def recognized_inputs(
    folder: OutputFolder, source: Source, old: Manifest, new: Manifest
) -> dict[str, str]:
    """The folder's inputs, with today's name and version for each file whose content is the same.

    A file whose content differs gets a version that is not today's, even if its time was put back.
    """
    if not isinstance(source, FileSource):
        return old.inputs
    inputs = _renamed(source, old)
    if list(inputs) != list(new.inputs):
        return inputs
    files = _sampled_files(source)
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        verdicts = list(pool.map(lambda n: _has_recorded_content(folder, n, files[n]), files))
    unread: set[int] | None = None
    for number, is_same in zip(files, verdicts, strict=True):
        name = source.names[number]
        if is_same is not None:
            inputs[name] = new.inputs[name] if is_same else ""
        elif inputs[name] != new.inputs[name] and old.samples.get(name) == new.samples[name]:
            unread = _unread_files(folder, old, new) if unread is None else unread
            if number in unread:  # No row of it has been written, so none can be mixed.
                inputs[name] = new.inputs[name]
    return inputs


def _sampled_files(source: Source, numbers: Iterable[int] | None = None) -> dict[int, InputFile]:
    files = source.files if isinstance(source, FileSource) else []
    chosen = range(len(files)) if numbers is None or not files else numbers
    return {number: files[number] for number in chosen if files[number].is_sampled}


def _record(folder: OutputFolder, files: dict[int, InputFile]) -> None:
    missing = [number for number in files if _recorded(folder, number) is None]
    in_threads(lambda n: _write(folder, n, files[n], files[n].digest()), missing)


def _write(folder: OutputFolder, number: int, file: InputFile, digest: str) -> None:
    folder.write(_name(number), json_bytes({"seen": _seen(file), "digest": digest}))


def _recorded(folder: OutputFolder, number: int) -> tuple[str, str] | None:
    """How the file looked when it was last hashed, and its digest."""
    if folder.exists(_name(number)):
        with suppress(ValueError, KeyError, TypeError):
            stored = json.loads(folder.read(_name(number)))
            return stored["seen"], stored["digest"]
    return None


def _has_recorded_content(folder: OutputFolder, number: int, file: InputFile) -> bool | None:
    """None if no digest is recorded. A file that nothing has touched since is not read."""
    if (recorded := _recorded(folder, number)) is None:
        return None
    seen, digest = recorded
    if seen != _seen(file):
        if file.digest() != digest:
            return False
        _write(folder, number, file, digest)
    return True


def _unread_files(folder: OutputFolder, old: Manifest, new: Manifest) -> set[int]:
    """The files that no recorded task has read, if the input is still divided as it was."""
    if old.report or old.fragments != new.fragments:
        return set()
    numbers = {name.rpartition("-")[2] for name, _ in all_records(folder, folder.sizes())}
    done = (unit for index, unit in enumerate(old.fragments) if f"{index:05d}" in numbers)
    return set(range(len(old.inputs))) - {fragment.file for unit in done for fragment in unit}


def _renamed(source: FileSource, old: Manifest) -> dict[str, str]:
    """The folder's inputs. The first release named a URL by its end, with the query."""
    if old.fragments or len(old.inputs) != len(source.files):
        return dict(old.inputs)
    inputs = {}
    for (name, version), today, file in zip(
        old.inputs.items(), source.names, source.files, strict=True
    ):
        had_secrets = public(file.address) != file.address
        is_same = had_secrets and (file.path.endswith(name) or name.partition("?")[0] == today)
        inputs[today if is_same else name] = version
    return inputs


def _seen(file: InputFile) -> str:
    return f"{file.size} {file.stamp} {file.inode_changed}"


def _name(number: int) -> str:
    return f"{DIGESTS}/{number:05d}.json"
