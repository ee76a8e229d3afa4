"""Opening an output folder for a job, and closing it when the job has finished."""

import posixpath
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from arrowtok import __version__
from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.store.addresses import public
from arrowtok.io.store.folder import BOOKKEEPING, DRAFTS, SCRATCH, TOKENIZERS, OutputFolder
from arrowtok.io.writers import unfinished_markers
from arrowtok.io.writers.base import SUBFOLDERS
from arrowtok.jobs.input_digests import (
    DIGESTS,
    recognized_inputs,
    record_at_start,
    sampled_versions,
)
from arrowtok.jobs.locks import Shard
from arrowtok.jobs.manifest import (
    MANIFEST,
    DamagedManifest,
    Manifest,
    fragments_to_json,
    tokenizer_file,
)
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import BAD_ROWS, HASHES, RECORDS, all_records, are_whole

# Where a job that appends is written, until it has finished.
APPENDING = f"{BOOKKEEPING}/appending"

_MARKERS = unfinished_markers()
_MARKER_TEXT = b"The arrowtok job that writes this folder has not finished. Run it again.\n"


class OtherJob(ArrowtokError):
    """The folder holds work that only `overwrite` gets past: another job's, or damaged."""


def manifest_for(plan: Plan) -> Manifest:
    """The manifest of a new job."""
    settings, inputs = plan.settings(), plan.source.fingerprint()
    units_digest = digest_of(fragments_to_json(plan.fragments))
    return Manifest(
        fingerprint=digest_of([settings, list(inputs.items()), units_digest]),
        settings=settings,
        inputs=inputs,
        samples=sampled_versions(plan.source),
        units=len(plan.fragments),
        fragments=plan.fragments,
        units_digest=units_digest,
        tokenizers=[snapshot.digest for snapshot in plan.tokenizers],
        markers=_markers(plan),
        versions={"arrowtok": __version__, "pyarrow": pa.__version__, "numpy": np.__version__},
    )


def refuse_unfit(folder: OutputFolder, plan: Plan) -> None:
    """Check, without touching it, that the folder is new, empty or a job's, and no input."""
    visible = [name for name in folder.entries() if not name.startswith((".", "lost+found"))]
    strangers = [name for name in visible if name not in _MARKERS]
    if strangers and not folder.exists(MANIFEST):
        raise ArrowtokError(
            f"The output folder {folder} already holds something else, such as {strangers[0]!r}. "
            "Choose a new or empty folder: even overwrite deletes only what arrowtok wrote."
        )
    for path in plan.source.paths() if visible else ():
        if _lies_in(folder, path):
            raise ArrowtokError(
                f"The input {public(path)} is inside the output folder {folder}. "
                "Keep the two apart."
            )
    if any(plan.source.would_list(folder.path(name)) for name in _markers(plan)):
        raise ArrowtokError(
            f"The output folder {folder} is inside the input, so the job could not be resumed. "
            "Choose a folder elsewhere, or name the input's files with a narrower glob."
        )


def open_output(
    folder: OutputFolder, plan: Plan, new: Manifest, shard: Shard, *, overwrite: bool
) -> tuple[Plan, Manifest]:
    """Make the folder this job's. Where it holds the same job already, its recorded plan goes on.

    The manifest that is returned has a report if nothing is left to do.
    """
    old, is_same = _earlier_manifest(folder, overwrite=overwrite), False
    recorded_inputs = old and old.inputs
    if old and not overwrite:
        old = replace(old, inputs=recognized_inputs(folder, plan.source, old, new))
        changes = old.changes_to(new.inputs, plan.settings_beside(old.settings))
        corrected = changes and _corrected_steps(plan, old, new)
        if (corrected or not changes) and old.report and are_whole(old.files, folder.sizes()):
            if corrected:
                _warn(
                    folder, corrected, "It is left as it is: pass overwrite=True to write it anew."
                )
            _store_tokenizers(folder, plan, old)
            return plan, old
        resumed = plan if changes else plan.following(old.settings, old.fragments)
        if not changes and digest_of(fragments_to_json(resumed.fragments)) != old.units_digest:
            changes = "this version of arrowtok divides the input in another way"
        if is_same := not changes:
            plan, unfinished = resumed, replace(old, report=None, files=())
            new = replace(
                unfinished, fragments=plan.fragments, samples=new.samples, versions=new.versions
            )
        elif corrected and shard == Shard():
            _warn(folder, corrected, "It is not whole, so all of it is written anew.")
        elif shard != Shard() or _has_work(folder, old):
            is_more = old.report and all(
                each.endswith(" was added") for each in changes.split("; ")
            )
            raise OtherJob(
                f"{folder} was written by another job: {changes}. Choose another folder, "
                f"{'pass append=True to add new files, ' if is_more else ''}"
                "or pass overwrite=True to delete what arrowtok wrote there."
            )
    if shard == Shard():
        folder.remove_tree(DRAFTS)
    mark(folder, new.markers[:1])
    if not is_same and folder.exists(MANIFEST):
        _clear(folder, old, keep=new.markers[0])
    if old is None or old.report or not is_same or new.inputs != recorded_inputs:
        new.write(folder)
    mark(folder, new.markers[1:])
    _store_tokenizers(folder, plan, new)
    record_at_start(folder, plan.source)
    return plan, new


def close_output(folder: OutputFolder, manifest: Manifest) -> None:
    """Tidy a folder whose manifest has its result. Removing the last marker finishes it."""
    folder.remove_tree(SCRATCH)
    folder.remove_tree(DRAFTS)
    folder.remove(name for name in reversed(manifest.markers) if _is_marker(name))


def _store_tokenizers(folder: OutputFolder, plan: Plan, manifest: Manifest) -> None:
    """Write those of the job's tokenizers that are missing or damaged."""
    for snapshot in (each for each in plan.tokenizers if each.digest in manifest.tokenizers):
        name = tokenizer_file(snapshot.digest)
        if not folder.exists(name) or folder.read(name) != snapshot.data:
            folder.write(name, snapshot.data)


def _earlier_manifest(folder: OutputFolder, *, overwrite: bool) -> Manifest | None:
    try:
        return Manifest.read(folder) if folder.exists(MANIFEST) else None
    except DamagedManifest as error:
        if overwrite:
            return None
        raise OtherJob(f"{error} Pass overwrite=True to start again.") from None


def _corrected_steps(plan: Plan, old: Manifest, new: Manifest) -> str:
    """The steps that write something else today, if the folder's job is this one otherwise."""
    steps = old.settings.get("steps")
    if old.changes_to(new.inputs, plan.settings_beside(old.settings) | {"steps": steps}):
        return ""
    return plan.description.corrected_since(lambda described: described == steps)


def _warn(folder: OutputFolder, corrected: str, outcome: str) -> None:
    message = f"{folder} was written before {corrected} was corrected. {outcome}"
    warnings.warn(message, ArrowtokWarning, stacklevel=5)


def _has_work(folder: OutputFolder, manifest: Manifest) -> bool:
    """Whether any rows were written. A job that failed before that gives way to the next."""
    records = all_records(folder, folder.sizes()).values()
    return manifest.report is not None or any(record.files for record in records)


def _markers(plan: Plan) -> list[str]:
    subfolders = dict.fromkeys(["", *map(plan.writer.subfolder, plan.splits)])
    return [posixpath.join(each, plan.writer.marker()) for each in subfolders]


def mark(folder: OutputFolder, markers: Iterable[str]) -> None:
    for name in markers:
        if not folder.exists(name):
            folder.write(name, _MARKER_TEXT)


def _clear(folder: OutputFolder, old: Manifest | None, keep: str) -> None:
    """Delete what earlier jobs wrote: the records last, so that this too can be interrupted."""
    mark(folder, filter(_is_marker, old.markers if old else ()))
    present = folder.sizes()
    written = {file.name for file in old.files} if old else set()
    for record in all_records(folder, present).values():
        written.update(file.name for file in record.files)
    # Names are taken from the listing, so no record can point outside the folder.
    folder.remove(name for name in present if name in written)
    for tree in (SCRATCH, APPENDING, TOKENIZERS, DIGESTS, HASHES, BAD_ROWS, RECORDS):
        folder.remove_tree(tree)
    markers = [name for name in present if _is_marker(name) and name != keep]
    folder.remove(markers)
    folder.prune({posixpath.dirname(name) for name in (written & present.keys()) | {*markers}})


def _is_marker(name: str) -> bool:
    subfolder, base = posixpath.split(name)
    return subfolder in SUBFOLDERS and base in _MARKERS


def _lies_in(folder: OutputFolder, path: str) -> bool:
    if folder.local:
        return Path(path).resolve().is_relative_to(folder.local.resolve())
    return path.startswith(folder.path(""))
