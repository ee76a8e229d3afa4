"""A tokenizer's folder, on disk or on the Hub."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY
from pathlib import Path

from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.files import read_json, reading
from arrowtok.settings import settings

TEMPLATE_FOLDER = "additional_chat_templates"
_VOCABULARY_FILE = re.compile(r"(tokenizer|tekken|arrowtok)\.json|vocab.*|.*\.model")


@settings
class FolderOptions:
    """Where a named folder is and how to fetch it, as in `Tokenizer.from_pretrained`."""

    _: KW_ONLY
    revision: str | None = None
    token: str | bool | None = None
    subfolder: str = ""
    cache_dir: str | os.PathLike | None = None  # type: ignore[type-arg]
    local_files_only: bool | None = None
    force_download: bool | None = None

    def __post_init__(self) -> None:
        if self.local_files_only and self.force_download:
            raise ArrowtokError("force_download cannot be used with local_files_only.")


class TokenizerFolder:
    """A folder's file names, and a way to fetch each file. `label` names it in errors.

    `name in folder` downloads nothing. Only `path` and `json` fetch a file.
    """

    def __init__(self, label: str, names: Collection[str], fetch: Callable[[str], Path]) -> None:
        self.label, self.names, self._fetch = label, names, fetch
        self._parsed: dict[str, Json] = {}

    @classmethod
    def on_disk(cls, root: Path, label: str | None = None) -> "TokenizerFolder":
        with reading(root):
            paths = [*root.iterdir(), *root.glob(f"{TEMPLATE_FOLDER}/*")]
        names = {path.relative_to(root).as_posix() for path in paths}
        return cls(label or str(root), names, root.joinpath)

    def __str__(self) -> str:
        return self.label

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def path(self, name: str) -> Path:
        if name not in self:
            raise ArrowtokError(f"It has no {name}.")
        return self._fetch(name)

    def json(self, name: str) -> Json:
        """The object in a JSON file, which is empty if there is no such file."""
        if name not in self._parsed:
            self._parsed[name] = read_json(self.path(name)) if name in self else {}
        return self._parsed[name]

    @property
    def has_vocabulary(self) -> bool:
        """Whether any file's name says that it holds a tokenizer's tokens."""
        return any(map(_VOCABULARY_FILE.fullmatch, self.names))

    @property
    def config(self) -> Json:
        return self.json("tokenizer_config.json")

    @property
    def tokenizer_class(self) -> str:
        """The folder's class in transformers or PaddleNLP, or else its model type, or "".

        The spelling is normalized: "xlmroberta" for XLMRobertaTokenizerFast and for xlm-roberta.
        """
        name = self.config.get("tokenizer_class")
        if not name:
            model = self.json("config.json")
            name = model.get("tokenizer_class") or model.get("model_type") or ""
        plain = str(name).removesuffix("Fast").removesuffix("Tokenizer")
        return plain.lower().replace("-", "").replace("_", "")
