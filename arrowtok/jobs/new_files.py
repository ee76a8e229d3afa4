"""Which of a call's input files a finished folder does not hold yet.

A file is known by its content and its own name, since the folders above it may be named otherwise
from call to call.
"""

import json
import posixpath
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

from arrowtok.errors import ArrowtokWarning
from arrowtok.io.files import FileSource
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.store.input_file import InputFile
from arrowtok.jobs.input_digests import recorded_digest
from arrowtok.jobs.manifest import Manifest
from arrowtok.jobs.output import OtherJob


@dataclass(frozen=True)
class KnownFile:
    """An input whose rows a folder holds. Only a large local one has `sample` and `digest`."""

    name: str
    version: str
    sample: str | None
    digest: str | None


def known_files(folder: OutputFolder, manifest: Manifest) -> Iterator[KnownFile]:
    """The inputs of the job that the manifest describes, without those appended since."""
    read = {fragment.file for unit in manifest.fragments for fragment in unit}
    for number, (name, version) in enumerate(manifest.inputs.items()):
        if number in read or "after" not in manifest.settings:
            sample = manifest.samples.get(name)
            yield KnownFile(name, version, sample, sample and recorded_digest(folder, number))


def new_and_absent(
    folder: OutputFolder, old: Manifest, source: FileSource
) -> tuple[set[int], list[str]]:
    """The positions of the new files, and the known ones left out. A changed one is an error."""
    file_column = old.settings.get("reading", {}).get("file_column")
    appended = (KnownFile(**each) for job in old.appended for each in job["inputs"])
    unclaimed: dict[str, list[KnownFile]] = {}
    for known in (*known_files(folder, old), *appended):
        known = replace(known, version=_without(file_column, known.version))
        unclaimed.setdefault(posixpath.basename(known.name), []).append(known)

    def is_named(name: str) -> bool:
        return any(_may_be(each.name, name) for each in unclaimed.get(posixpath.basename(name), ()))

    versions, unknown = [_without(file_column, each) for each in source.fingerprint().values()], []
    # A known file claims its record before a copy of it in another folder can.
    for number, name in sorted(enumerate(source.names), key=lambda each: not is_named(each[1])):
        namesakes = unclaimed.get(posixpath.basename(name), [])
        namesakes.sort(key=lambda each: not _may_be(each.name, name))
        same = (
            each for each in namesakes if _is_same(each, source.files[number], versions[number])
        )
        if (found := next(same, None)) is None:
            unknown.append(number)
        else:
            namesakes.remove(found)
    absent = {each.version: each for group in unclaimed.values() for each in group}
    new = set()
    for number in unknown:
        name, file = source.names[number], source.files[number]
        if is_named(name):
            raise OtherJob(
                f"The input {name} has changed since its rows went into {folder}, and append only "
                "adds files. If it is another file of that name, name the earlier one too, or "
                "rename it. Otherwise write a new folder, or pass overwrite=True."
            )
        if file.is_local and (renamed := absent.pop(versions[number], None)):
            message = f"{name} is not appended, since {folder} holds its rows as {renamed.name}."
            warnings.warn(message, ArrowtokWarning, stacklevel=2)
        else:
            new.add(number)
    return new, [each.name for each in absent.values()]


def _without(file_column: str | None, version: str) -> str:
    """A version less the file's name, which changes when the inputs' common folder does."""
    if file_column is None:
        return version
    content, _, added = version.partition(" ")
    return f"{content} {json.dumps(json.loads(added) | {file_column: None})}"


def _may_be(one: str, other: str) -> bool:
    """Whether two names may be one path, below different folders."""
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")


def _is_same(known: KnownFile, file: InputFile, version: str) -> bool:
    if known.version == version:
        return True
    is_alike = known.digest is not None and known.sample == file.version(portable=True)
    return is_alike and known.digest == file.digest()
