"""A folder for a pass that is to write nothing."""

import os
from pathlib import Path
from typing import IO

from arrowtok.io.store.folder import Draft, OutputFolder
from arrowtok.jobs.tasks import HELD


class DryRunFolder(OutputFolder):
    """Counts the bytes of every file, and keeps only those that a later task reads."""

    def draft(self, name: str) -> Draft:
        return super().draft(name) if name.endswith(HELD) else _Discarded(self, name)


class _Discarded(Draft):
    def publish(self) -> None:
        pass

    def _create(self) -> IO[bytes]:
        return Path(os.devnull).open("wb")
