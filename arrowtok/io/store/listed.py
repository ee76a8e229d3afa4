"""What a listing says of a file."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ListedFile:
    """Where a file is, and its size and version at the time."""

    # The path or URL that messages show. Unlike the next two, it holds no credential.
    name: str
    # The input that listed it. The file system is opened anew from this, as it cannot cross a fork.
    address: str = field(repr=False)
    path: str = field(repr=False)
    size: int
    # What the store says of the content: an ETag or hash, or else the time of the last change.
    stamp: str
    # Of a local file. These change when it is replaced, even by a file that has its time.
    inode: int = 0
    inode_changed: int | None = None
    # Of a URL: the header Last-Modified.
    modified: str = ""

    @property
    def is_local(self) -> bool:
        return self.inode_changed is not None
