"""The folder that `save_pretrained` writes: transformers' files, and arrowtok.json for the rest."""

import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.errors import ArrowtokError
from arrowtok.loaders import tokenizer_json
from arrowtok.loaders.config import TEMPLATE_FILE, lone_template, to_config
from arrowtok.loaders.exporting import Inexpressible, export, portable_roles
from arrowtok.loaders.files import read_bytes, reading
from arrowtok.loaders.folder import TEMPLATE_FOLDER, TokenizerFolder
from arrowtok.loaders.sentencepiece.export import class_config, model_files
from arrowtok.loaders.vocabulary_files import vocab_txt_of
from arrowtok.settings import refuse_unknown

OWN_FILE = "arrowtok.json"
_VERSION = 1
_KEYS = ("version", "special_tokens", "odd_token_to_first", "pipeline", "tokenizer_json_sha256")
# Saved as tokenizer.json when that format cannot express the tokenizer. tokenizers refuses a
# version that it does not know and quotes it, so its user sees this message.
PLACEHOLDER = {"version": f"only arrowtok can open this tokenizer: see {OWN_FILE}"}


def save(definition: Definition, folder: Path) -> None:
    files = {name: text.encode() for name, text in _files(definition).items()}
    files |= model_files(definition)
    try:
        # An earlier tokenizer's templates would be taken for this one's.
        for path in (folder / TEMPLATE_FILE, *folder.glob(f"{TEMPLATE_FOLDER}/*.jinja")):
            path.unlink(missing_ok=True)
        for name, content in files.items():
            _write(folder / name, content)
    except OSError as error:
        raise ArrowtokError(f"Cannot save to {folder}: {error.strerror or error}.") from None


def own_pipeline(folder: TokenizerFolder) -> Definition | None:
    """The pipeline in arrowtok.json, which holds one only if tokenizer.json falls short of it."""
    own = _read_own(folder)
    if "pipeline" not in own:
        return None
    with reading(f"{folder}/{OWN_FILE}"):
        if "tokenizer.json" in folder:
            digest = sha256(read_bytes(folder.path("tokenizer.json"))).hexdigest()
            if digest != own["tokenizer_json_sha256"]:
                raise ArrowtokError(
                    "tokenizer.json was changed after the two were saved together. "
                    "Delete the one that is out of date."
                )
        return tokenizer_json.from_json(own["pipeline"], keep_ids=True)


def with_own_settings(
    definition: Definition, folder: TokenizerFolder, *, overridden: Collection[str]
) -> Definition:
    """`definition` with the settings that only arrowtok.json holds, less `overridden` roles."""
    own = _read_own(folder)
    stored = own.get("special_tokens", {})
    roles = {
        role: token
        for role, token in stored.items()
        if definition.id_of(token) is not None and role not in overridden
    }
    return replace(
        definition,
        special_tokens={**roles, **definition.special_tokens},
        odd_token_to_first=definition.odd_token_to_first or own.get("odd_token_to_first") is True,
    )


def _read_own(folder: TokenizerFolder) -> Json:
    own = folder.json(OWN_FILE)
    if own:
        if own.get("version") != _VERSION:
            raise ArrowtokError(
                f"Its {OWN_FILE} has version {own.get('version')!r:.20}, and this arrowtok reads "
                f"version {_VERSION}. Upgrade arrowtok."
            )
        refuse_unknown(OWN_FILE, own, _KEYS)
    return own


def _files(definition: Definition) -> dict[str, str]:
    """The text of each file to save, by name."""
    pipeline = tokenizer_json.to_json(definition)
    try:
        exported = export(definition)
    except Inexpressible:
        exported = PLACEHOLDER
    # On one line, so that no conversion of line endings can change its digest.
    exported_text = json.dumps(exported, ensure_ascii=False)
    roles = portable_roles(definition)
    own: Json = {"version": _VERSION}
    if rest := sorted(definition.special_tokens.items() - roles.items()):
        own["special_tokens"] = dict(rest)
    if definition.odd_token_to_first:
        own["odd_token_to_first"] = True
    if exported != pipeline:
        own["tokenizer_json_sha256"] = sha256(exported_text.encode()).hexdigest()
        own["pipeline"] = pipeline
    config, templates = to_config(definition, roles), _template_files(definition.chat_templates)
    config |= class_config(definition)
    if templates is None:
        named = sorted(definition.chat_templates.items())
        listed = [{"name": name, "template": source} for name, source in named]
        config["chat_template"] = lone_template(definition.chat_templates) or listed
    return {
        OWN_FILE: json.dumps(own, ensure_ascii=False) + "\n",
        "tokenizer.json": exported_text,
        "tokenizer_config.json": json.dumps(config, ensure_ascii=False, indent=2) + "\n",
        **(templates or {}),
        # Beside a placeholder, it would let other libraries open the folder with other ids.
        **({} if exported is PLACEHOLDER else vocab_txt_of(definition)),
    }


def _template_files(templates: Mapping[str, str]) -> dict[str, str] | None:
    """The .jinja files for `templates`, or None if they must go in tokenizer_config.json.

    That is for a name that is no safe file name, or a carriage return, which readers rewrite.
    """
    if all(re.fullmatch(r"\w+", name) and "\r" not in text for name, text in templates.items()):
        return {
            TEMPLATE_FILE if name == "default" else f"{TEMPLATE_FOLDER}/{name}.jinja": text
            for name, text in templates.items()
        }
    return None


def _write(path: Path, content: bytes) -> None:
    """Write a file atomically, by renaming.

    Readers never see half a file, and a link into the Hub's cache is replaced, not followed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
