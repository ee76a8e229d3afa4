"""Adding the rows of new files to a finished folder.

They are written as a job of their own in a hidden subfolder, so the earlier output stays whole and
readable meanwhile. Its files are then moved in, which any later call completes if need be.
"""

import posixpath
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.files import FileSource
from arrowtok.io.store.drafts import Drafts, File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.units import grouped
from arrowtok.io.writers.base import TableWriter, Writer, in_plain_types
from arrowtok.jobs.earlier import Earlier
from arrowtok.jobs.execution import Execution
from arrowtok.jobs.locks import Shard, folder_lock
from arrowtok.jobs.manifest import MANIFEST, DamagedManifest, Manifest
from arrowtok.jobs.new_files import known_files, new_and_absent
from arrowtok.jobs.output import APPENDING, OtherJob, close_output, manifest_for, mark
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import HASHES, are_whole, damaged_files
from arrowtok.jobs.report import Report, combined
from arrowtok.jobs.shuffling import MOST_BUCKETS
from arrowtok.jobs.writing import write_folder
from arrowtok.steps.output import empty_batch

_PART_NUMBER = re.compile(r"(?:^|/)part-(\d+)")
_FLAT_NUMBER = re.compile(r"_(\d+)\.")


def settled_manifest(folder: OutputFolder) -> Manifest | None:
    """The manifest of a finished folder, once any finished append is part of it."""
    staging = folder.below(APPENDING)
    with folder_lock(folder), suppress(DamagedManifest):
        if not folder.exists(MANIFEST) or (old := Manifest.read(folder)).report is None:
            return None
        if staging.exists(MANIFEST) and (staged := Manifest.read(staging)).report is not None:
            if staged.settings["after"] == _digest(old):
                old = _moved_in(folder, old, staged)
            staging.remove([MANIFEST])
            folder.remove_tree(APPENDING)
        if old.appended:
            close_output(folder, old)
        return old
    return None


def append_to(
    folder: OutputFolder, old: Manifest, plan: Plan, execution: Execution, *, may_add: bool
) -> tuple[Report, str]:
    """Add the plan's new files to the folder. Returns what `write_folder` does, for all of it."""
    assert old.report is not None
    if changes := old.changes_to(old.inputs, plan.settings_beside(old.settings)):
        raise OtherJob(f"{folder} was written by another job: {changes}. Choose another folder.")
    if not isinstance(plan.source, FileSource):
        raise OtherJob(f"{folder} was written by another job, from files. Choose another folder.")
    new, absent = new_and_absent(folder, old, plan.source)
    if absent and not may_add:
        raise OtherJob(
            f"{folder} was written by another job: the input {absent[0]} is gone. Pass append=True "
            "to keep its rows, or overwrite=True to delete what arrowtok wrote there."
        )
    if new and not may_add:
        raise OtherJob(
            f"{folder} does not hold the input {plan.source.names[min(new)]}. Pass append=True to "
            "add it, or overwrite=True to delete what arrowtok wrote there."
        )
    _require_whole(folder, old, reads_hashes=bool(new))
    staging = folder.below(APPENDING)
    if not staging.exists(MANIFEST) and execution.shard is None:
        folder.remove_tree(APPENDING)
    if not new:
        return old.report, old.loss
    plan = _following(folder, old, plan, new)
    manifest = manifest_for(plan)
    try:
        report, loss = write_folder(plan, manifest, staging, execution, overwrite=False)
    except OtherJob:  # An unfinished append of other files has lost nothing.
        if Shard.of(execution.shard) != Shard():
            raise ArrowtokError(
                f"An append of other files to {folder} is unfinished. Run this one without shard."
            ) from None
        report, loss = write_folder(plan, manifest, staging, execution, overwrite=True)
    if not report.finished:
        return report, loss
    whole = settled_manifest(folder)
    assert whole is not None and whole.report is not None
    _warn_of_more_files(plan, [name for name in whole.report.files if name in report.files])
    return whole.report, loss


def refuse_unfit_to_append(plan: Plan) -> None:
    if not isinstance(plan.source, FileSource):
        raise ArrowtokError("append adds input files, and this input is not files.")
    if plan.options.limit is not None:
        raise ArrowtokError("append does not go with limit, since it takes files whole.")
    if plan.chain.needing("longest"):
        raise ArrowtokError(
            "append does not go with padding to the longest row, which new rows could change. "
            "Pass padding='max_length'."
        )


def _require_whole(folder: OutputFolder, old: Manifest, *, reads_hashes: bool) -> None:
    sizes, hashes = folder.sizes(), _hashes(old) if reads_hashes else []
    missing = [file for file in (*old.files, *hashes) if not are_whole([file], sizes)]
    for file in missing or damaged_files(folder, hashes):
        remedy = "" if old.appended else ", or the first call again to mend it"
        raise OtherJob(
            f"{file.name} in {folder} is missing or damaged. Run the job with overwrite=True, on "
            f"all its files{remedy}."
        )


def _following(folder: OutputFolder, old: Manifest, plan: Plan, new: set[int]) -> Plan:
    """The plan for the new files alone, whose output goes on where the folder's ends."""
    assert old.report is not None
    plan = plan.following(old.settings, ())
    fragments = [each for unit in plan.fragments for each in unit if each.file in new]
    source = plan.source.divided(grouped(fragments))
    names = [file.name for file in (*old.files, *old.ledger)]
    numbers = [found[1] for name in names if (found := _PART_NUMBER.search(name))]
    units = old.units + sum(job["units"] + 1 for job in old.appended)
    flat = [int(found[1]) for name in names if (found := _FLAT_NUMBER.search(name))]
    earlier = Earlier(
        folder=folder,
        digest=_digest(old),
        parts=max([units, *map(int, numbers)]) + 1,
        flat_files=max(flat, default=0) + 1,
        digits=max(map(len, numbers), default=5),
        step_rows=tuple(step.rows_in for step in old.report.steps) or (old.report.input_rows,),
        hashes=_hashes(old),
    )
    if max(plan.chain.needing("rows_before"), default=0) >= len(earlier.step_rows):
        raise ArrowtokError(
            f"{folder} does not record how many rows its steps have numbered. Begin a new folder."
        )
    if earlier.parts + max(len(source.units), MOST_BUCKETS) >= 10**earlier.digits:
        raise ArrowtokError(f"{folder} has used up the numbers of its parts. Begin a new folder.")
    if {*map(plan.writer.subfolder, plan.splits), ""} != set(map(posixpath.dirname, old.markers)):
        raise ArrowtokError(f"The new files do not have the splits of {folder}.")
    if isinstance(plan.writer, TableWriter):
        parts = _parts(old.files, plan.writer)
        with folder.open(parts[0].name) as opened:
            rows = in_plain_types(empty_batch(plan.writer.schema(opened)))
        earlier = replace(earlier, schema=rows.schema)
    return replace(plan, source=source, earlier=earlier)


def _moved_in(folder: OutputFolder, old: Manifest, staged: Manifest) -> Manifest:
    """Move a finished append's files among the earlier ones. It can be done again at any point."""
    assert old.report is not None and staged.report is not None
    writer, staging, sizes = old.writer(), folder.below(APPENDING), folder.sizes()
    empty = (file.name for file in _parts(staged.files, writer) if not file.rows)
    stems = tuple(name.removesuffix(writer.suffix) + "." for name in empty)
    kept = (old.files, staged.files)
    files, added = kept if writer.is_flat else (_parts(each, writer) for each in kept)
    added = [file for file in added if not file.name.startswith(stems)]
    mark(folder, old.markers)
    for file in (*added, *staged.ledger):
        if f"{APPENDING}/{file.name}" in sizes:
            folder.rename(f"{APPENDING}/{file.name}", file.name)
    files = [*files, *added]
    if not writer.is_flat:  # Its index lists every part.
        with Drafts(folder) as drafts:
            splits = sorted({file.split for file in files})
            writer.join(
                drafts, {s: [f for f in files if f.split == s] for s in splits}, lambda _: None
            )
            drafts.publish()
        files += drafts.files
    files.sort(key=lambda file: file.name)
    job = {"inputs": [*map(asdict, known_files(staging, staged))], "units": staged.units}
    whole = replace(
        old,
        report=combined(old.report, staged.report, files),
        files=files,
        ledger=[*old.ledger, *staged.ledger],
        appended=[*old.appended, job],
        loss=staged.loss or old.loss,
    )
    whole.write(folder)
    return whole


def _warn_of_more_files(plan: Plan, added: Sequence[str]) -> None:
    """Readers of these formats are given one file, and would not notice another."""
    if (
        added
        and plan.options.format in ("megatron", "nanogpt")
        and not plan.options.max_tokens_per_file
    ):
        warnings.warn(
            f"The new rows are in a file of their own, {added[0]}. arrowtok.load reads all the "
            "files, but any other reader must be given that one too.",
            ArrowtokWarning,
            stacklevel=2,
        )


def _parts(files: Sequence[File], writer: Writer) -> list[File]:
    return [file for file in files if file.name.endswith(writer.suffix)]


def _hashes(manifest: Manifest) -> list[File]:
    return [file for file in manifest.ledger if file.name.startswith(HASHES)]


def _digest(manifest: Manifest) -> str:
    return digest_of([manifest.fingerprint, len(manifest.appended)])
