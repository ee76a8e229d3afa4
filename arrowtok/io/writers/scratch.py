"""Reading back what an earlier phase of a job wrote."""

from collections.abc import Iterator

import xxhash

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import OutputFolder


def checked_blocks(folder: OutputFolder, file: File) -> Iterator[bytes]:
    """A file's bytes. If they are not those that were written, an error follows the last."""
    digest = xxhash.xxh3_64()
    for block in folder.blocks(file.name):
        digest.update(block)
        yield block
    if digest.hexdigest() != file.checksum:
        raise damaged(folder, file)


def damaged(folder: OutputFolder, file: File) -> ArrowtokError:
    return ArrowtokError(
        f"{file.name} in {folder} has changed since it was written. Run the job again: it makes "
        "that file anew."
    )
