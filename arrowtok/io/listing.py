"""From the files, folders, globs and addresses that users name, to a list of files."""

import glob
import json
import os
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.readers import EXTENSIONS, READERS
from arrowtok.io.store.addresses import is_web, public, unsigned
from arrowtok.io.store.fetchers import modified_of, stamp_of
from arrowtok.io.store.folder import BOOKKEEPING
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.store.retries import is_missing, retried
from arrowtok.io.store.systems import exists, file_system, reading
from arrowtok.io.writers import unfinished_markers

# The names of files and folders that are often found beside data, and are not read.
_NOT_DATA = re.compile(
    r"\..*|_(SUCCESS|(common_)?metadata|(started|committed)_\d+)|__MACOSX|__pycache__"
    r"|(README|LICEN[CS]E)(\.\w+)?|dataset_infos?\.json|Thumbs\.db|desktop\.ini"
)
# Folders that Spark and Hive keep for themselves. A name with "=" is a partition's.
_PRIVATE_FOLDER = re.compile(r"_[^=]*")
_KNOWN_PRIVATE = re.compile(r"_(temporary|spark_metadata|_MACOSX|_pycache__)")


def find_files(inputs: object, input_format: str | None) -> list[InputFile]:
    """The files of each input in turn, those of a folder or glob sorted by name."""
    files: list[InputFile] = []
    for address in _addresses(inputs):
        with reading(public(address), address):
            files += _Listing(address, input_format).files()
    _refuse_repeats(files)
    return list(_numbered(files))


def covers(address: str, path: str) -> bool:
    """Whether the folder or glob `address` takes in a file at `path`."""
    if is_web(address):
        return False
    with reading(public(address), address):
        named = file_system(address)[1].rstrip("/")
    if "://" not in address:
        named, path = os.path.realpath(named), os.path.realpath(path)
    shared = posixpath.commonprefix([f"{named}/", path]).rfind("/") + 1
    if any(map(_NOT_DATA.fullmatch, path[shared:].split("/"))):
        return False
    if _private_folder(path[shared:], named[shared:]):
        return False
    pattern = re.compile(glob_translate(named))
    places = accumulate(path.split("/"), "{}/{}".format)
    return any(place == named or pattern.match(place) for place in places)


def format_of(files: list[InputFile]) -> str:
    """The one format that the files' extensions name."""
    examples: dict[str, str] = {}
    for file in files:
        if file.extension not in EXTENSIONS:
            raise ArrowtokError(
                f"The name of {file.name} does not tell its format. Pass input_format: "
                f"{', '.join(READERS)}. Unpack an archive first."
            )
        examples.setdefault(EXTENSIONS[file.extension], file.name)
    if len(examples) > 1:
        found = ", ".join(f"{name} ({example})" for name, example in examples.items())
        raise ArrowtokError(
            f"The input has files of several formats: {found}. Name those of one, as with a glob."
        )
    return next(iter(examples))


def _refuse_repeats(files: list[InputFile]) -> None:
    """Raise if the inputs name one file twice, even through a link to its folder.

    A link to the file itself is allowed, since it was made on purpose.
    """
    real_folder = cache(os.path.realpath)
    seen: dict[tuple[str, str], str] = {}
    for file in files:
        folder, name = posixpath.split(file.name)
        if public(file.path) != file.path:  # Its query may say which file it is.
            name = unsigned(file.path)
        place = (folder if "://" in folder else real_folder(folder), name)
        if place in seen:
            also = "" if seen[place] == file.name else f" (also as {file.name})"
            raise ArrowtokError(
                f"The inputs name {seen[place]} twice{also}, which repeats its rows."
            )
        seen[place] = file.name


def _numbered(files: list[InputFile]) -> Iterator[InputFile]:
    """URLs that differ only in their queries, which are never shown, are told apart by number."""
    counts: Counter[str] = Counter()
    for file in files:
        counts[file.name] += 1
        count = counts[file.name]
        yield file if count == 1 else replace(file, name=f"{file.name} ({count})")


def _private_folder(path: str, pattern: str) -> str:
    """The start of `path` up to its first private folder that the pattern does not spell out."""
    spelled = [each for each in pattern.split("/") if each.startswith("_")]
    folders = path.split("/")[:-1]
    for depth, name in enumerate(folders, 1):
        is_named = any(name == each or fnmatchcase(name, each) for each in spelled)
        if _PRIVATE_FOLDER.fullmatch(name) and not is_named:
            return "/".join(folders[:depth])
    return ""


def _addresses(inputs: object) -> list[str]:
    given: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    for each in given:
        if not isinstance(each, str | os.PathLike):
            raise ArrowtokError(
                "An input is a path, glob or address, a list of those, a Table, a RecordBatch or "
                f"a Dataset, not {type(each).__name__}."
            )
    if not given or "" in given:
        raise ArrowtokError("No input was given.")
    return [os.fspath(each) for each in given]


def _warn(message: str) -> None:
    warnings.warn(message, ArrowtokWarning, stacklevel=3)


class _Listing:
    """The search for the files of one address."""

    def __init__(self, address: str, input_format: str | None) -> None:
        self._address, self._format = address, input_format
        self._system, self._path = retried(lambda: file_system(address))
        self._markers = unfinished_markers(of_parts=True)
        # Both are warned of once the listing has ended, since it may be tried several times.
        self._others: set[str] = set()
        self._private: set[str] = set()

    def files(self) -> list[InputFile]:
        files = retried(self._list)
        private = sorted(
            each for each in self._private if not _KNOWN_PRIVATE.fullmatch(posixpath.basename(each))
        )
        if private:
            _warn(
                f"{len(private)} folder(s) whose names start with '_', such as "
                f"{self._name(private[0])}, are not read. Name one as an input to read it."
            )
        if self._others:
            _warn(
                f"{len(self._others)} file(s) of another kind, such as {min(self._others)}, "
                "are not read. Use a glob to say which files are meant."
            )
        if not files:
            raise ArrowtokError(f"{public(self._address)} holds no data files.")
        # A URL with a query is no place in a folder, and a signature opens no other file.
        placed = (file for file in files if "?" not in file.path or public(file.path) == file.path)
        for folder in dict.fromkeys(posixpath.dirname(file.path) for file in placed):
            if any(exists(self._system, f"{folder}/{name}") for name in self._markers):
                raise self._unfinished(folder)
        return list(dict.fromkeys(files))  # A glob can match a file and its folder.

    def _list(self) -> list[InputFile]:
        self._system.invalidate_cache()
        files = []
        for entry in self._matches():
            is_folder = entry["type"] == "directory"
            files += self._folder(entry["name"].rstrip("/")) if is_folder else [self._file(entry)]
        return files

    def _matches(self) -> list[dict[str, Any]]:
        """The file system's entries for the address: itself, or its matches if it is a glob."""
        try:
            return [self._system.info(self._path)]
        except FileNotFoundError as error:
            if not is_missing(error):
                raise
            if "://" in self._path or not glob.has_magic(self._path):  # A URL is never a glob.
                raise ArrowtokError(
                    f"There is no file or folder {public(self._address)}."
                ) from None
        # Whatever exists under its own name is a name, not a pattern.
        base = posixpath.dirname(self._path)
        while glob.has_magic(base) and not exists(self._system, base):
            base = posixpath.dirname(base)
        pattern = self._path[len(base) :]
        found = self._glob(glob.escape(base) + pattern)
        wants_hidden = "/." in f"/{pattern}"
        paths = [path for path in sorted(found) if wants_hidden or "/." not in path[len(base) :]]
        if pattern.endswith(("**", "**/*")):  # It matches the folders' files itself.
            paths = [path for path in paths if found[path]["type"] != "directory"]
        if posixpath.basename(pattern) in ("*", "**"):  # As for the folder itself.
            paths = [path for path in paths if not _NOT_DATA.fullmatch(posixpath.basename(path))]
        if not paths:
            raise ArrowtokError(f"No file matches {public(self._address)}.")
        entries = []
        for path in paths:
            below = path[len(base) :].rstrip("/") + "/" * (found[path]["type"] == "directory")
            if private := _private_folder(below, pattern):
                self._private.add(base + private)
            else:
                entries.append(found[path])
        return entries

    def _glob(self, pattern: str) -> dict[str, dict[str, Any]]:
        if not isinstance(self._system, LocalFileSystem):
            return dict(self._system.glob(pattern, detail=True))
        # fsspec's own would pass over folders that are links.
        return {path: self._system.info(path) for path in glob.glob(pattern, recursive=True)}  # noqa: PTH207

    def _folder(self, folder: str) -> list[InputFile]:
        """A folder's files of a known format, with a warning for the rest.

        All, if none is known.
        """
        files = list(self._walk(folder))
        known = [file for file in files if file.extension in EXTENSIONS]
        chosen = [file for file in known if self._format in (None, EXTENSIONS[file.extension])]
        if not chosen:
            return files
        self._others |= {file.name for file in files} - {file.name for file in chosen}
        return chosen

    def _walk(self, folder: str) -> Iterator[InputFile]:
        """The data files in a folder and its subfolders, sorted by name."""
        listed = self._system.ls(folder, detail=True)
        entries = {posixpath.basename(each["name"].rstrip("/")): each for each in listed}
        if not entries.keys().isdisjoint(self._markers):
            raise self._unfinished(folder)
        if "dataset_dict.json" in entries:
            splits = self._json(folder, "dataset_dict.json")["splits"]
            if BOOKKEEPING not in entries:  # A job keeps only the splits of another job.
                raise ArrowtokError(
                    f"{self._name(folder)} holds several splits. Name the folder of one: "
                    f"{', '.join(splits)}."
                )
            for split in splits:
                yield from self._walk(f"{folder}/{split}")
            return
        if "state.json" in entries and "dataset_info.json" in entries:
            # `save_to_disk` lists its files, and later calls of `map` leave theirs among them.
            for each in self._json(folder, "state.json")["_data_files"]:
                yield self._file(self._system.info(f"{folder}/{each['filename']}"))
            return
        for name, entry in sorted(entries.items()):
            if _NOT_DATA.fullmatch(name) or entry["name"].rstrip("/") == folder:
                continue
            if entry.get("islink"):
                entry = self._system.info(entry["name"])
            if entry["type"] != "directory":
                yield self._file(entry)
            elif _PRIVATE_FOLDER.fullmatch(name):
                self._private.add(entry["name"].rstrip("/"))
            else:
                yield from self._walk(entry["name"].rstrip("/"))

    def _file(self, entry: dict[str, Any]) -> InputFile:
        path = entry["name"]
        if entry["type"] != "file" or entry.get("size") is None:
            raise ArrowtokError(f"{self._name(path)} is not a regular file of known size.")
        file = InputFile(self._name(path), self._address, path, entry["size"], stamp_of(entry))
        if not isinstance(self._system, LocalFileSystem):
            return replace(file, modified=modified_of(entry))
        status = Path(path).stat()
        return replace(file, inode=status.st_ino, inode_changed=status.st_ctime_ns)

    def _name(self, path: str) -> str:
        """A path as messages show it: with its protocol, if the address has one."""
        if "://" in path:
            return public(path)
        return str(self._system.unstrip_protocol(path)) if "://" in self._address else path

    def _json(self, folder: str, name: str) -> Any:
        return json.loads(self._system.cat_file(f"{folder}/{name}"))

    def _unfinished(self, folder: str) -> ArrowtokError:
        return ArrowtokError(
            f"{self._name(folder)} is the output of a job that has not finished. "
            "Run that job again to finish it."
        )
