"""Doing what is missing of a planned job in its folder."""

import warnings
from contextlib import closing
from dataclasses import replace

from arrowtok.errors import ArrowtokWarning
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.execution import Execution
from arrowtok.jobs.locks import Shard, folder_lock
from arrowtok.jobs.losses import loss_message
from arrowtok.jobs.manifest import Manifest
from arrowtok.jobs.output import close_output, open_output
from arrowtok.jobs.phases import Phases
from arrowtok.jobs.plan import KEEPS_SPLITS, Plan
from arrowtok.jobs.report import Report, totals
from arrowtok.jobs.tasks.base import Job


def write_folder(
    plan: Plan, new: Manifest, folder: OutputFolder, execution: Execution, *, overwrite: bool
) -> tuple[Report, str]:
    """The job's report, and its warning if it lost many tokens. The caller has the shard's lock."""
    shard = Shard.of(execution.shard)
    with folder_lock(folder):
        plan, manifest = open_output(folder, plan, new, shard, overwrite=overwrite)
        if manifest.report is None:
            plan = replace(plan, writer=plan.writer.placed(plan.earlier.folder or folder))
    if KEEPS_SPLITS in new.settings and KEEPS_SPLITS not in manifest.settings:
        warnings.warn(
            f"{folder} was begun by a release that took its input's validation split for training "
            "data. Pass overwrite=True to keep the splits apart.",
            ArrowtokWarning,
            stacklevel=4,
        )
    if (report := manifest.report) is None:
        job = Job(plan, folder)
        with closing(execution.executor(job)) as executor:
            phases = Phases(job, manifest.fingerprint, executor, execution.tell)
            records = phases.write(shard)
            if shard != Shard():
                files = [file for record in records for file in record.files]
                return totals(records, files, plan.step_names, finished=False), ""
            files = phases.finalize(records)
        report = totals(records, files, plan.step_names, finished=True)
        loss = loss_message(plan.chain.steps, records)
        manifest = replace(manifest, report=report, files=files, ledger=phases.ledger, loss=loss)
        manifest.write(folder)
    with folder_lock(folder):
        close_output(folder, manifest)
    return report, manifest.loss
