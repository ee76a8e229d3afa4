"""What the manifests of earlier jobs say of an input that is their output."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from arrowtok.errors import ArrowtokError
from arrowtok.io.files import FileSource
from arrowtok.io.source import Source
from arrowtok.io.store.folder import BOOKKEEPING
from arrowtok.io.store.input_file import file_system, reading
from arrowtok.io.writers.base import TRAIN, VALIDATION

_PART = re.compile(r"part-\d+\.(parquet|arrow)")


@dataclass(frozen=True)
class JobOutput:
    """The folder of a job, which holds some input files."""

    address: str
    root: str
    # What messages call it.
    name: str

    def read(self, name: str) -> bytes:
        with reading(self.name):
            system, _ = file_system(self.address)
            return bytes(system.cat_file(posixpath.join(self.root, BOOKKEEPING, name)))


def validation_files(source: Source) -> frozenset[str]:
    """The names of the files in a job's validation split, where one input names both splits."""
    found = list(_parts(source))
    trained = {job.root for _, job, split in found if split == TRAIN}
    held_out = ((name, job) for name, job, split in found if split == VALIDATION)
    return frozenset(name for name, job in held_out if job.root in trained)


def refuse_mixed_tokenizers(source: Source, columns: Collection[str]) -> None:
    """Raise if ids are among the `columns` read, and one id means two things in the files."""
    if not any(name.endswith("_ids") for name in columns):
        return
    outputs = {output.root: output for _, output, _ in _parts(source)}
    if len(outputs) < 2:
        return
    by_digest: dict[str, JobOutput] = {}
    for output in outputs.values():
        with reading(output.name):
            digests = json.loads(output.read("manifest.json"))["tokenizers"]
        for digest in digests[:1]:
            by_digest.setdefault(digest, output)
    vocabularies = ((_spellings(output, digest), output) for digest, output in by_digest.items())
    for (one, first), (other, second) in pairwise(vocabularies if len(by_digest) > 1 else ()):
        if any(other.get(id, spelling) != spelling for id, spelling in one.items()):
            raise ArrowtokError(
                f"{first.name} and {second.name} were written with different tokenizers, so their "
                "ids cannot be mixed. Tokenize both with one."
            )


def _spellings(output: JobOutput, digest: str) -> dict[int, str]:
    from arrowtok.loaders.snapshot import from_bytes  # Slow to import, and seldom needed.

    with reading(output.name):
        return dict(from_bytes(output.read(f"tokenizers/{digest}.json")).spellings)


def _parts(source: Source) -> Iterator[tuple[str, JobOutput, str]]:
    """Those files that are parts of a job's output: each one's name, folder and split."""

    @cache
    def is_output(address: str, root: str) -> bool:
        return bool(
            file_system(address)[0].exists(posixpath.join(root, BOOKKEEPING, "manifest.json"))
        )

    files = source.files if isinstance(source, FileSource) else ()
    for at, file in zip(source.names, files, strict=False):
        folder, base = posixpath.split(file.path)
        if not _PART.fullmatch(base) or file.address.startswith(("http:", "https:")):
            continue
        parent, last = posixpath.split(folder)
        name = posixpath.dirname(file.name)
        with reading(file.name):
            if is_output(file.address, folder):
                yield at, JobOutput(file.address, folder, name), ""
            elif last in (TRAIN, VALIDATION) and is_output(file.address, parent):
                yield at, JobOutput(file.address, parent, posixpath.dirname(name)), last
