"""Loading a file or a folder, by choosing the loader that fits it."""

import re
import warnings
from pathlib import Path

from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.loaders import saved, sentencepiece, tekken, tokenizer_json, vocabulary_files
from arrowtok.loaders.class_defaults import BERT, GPT2, ClassDefaults
from arrowtok.loaders.config import configured, defaults_of, read_config, with_model_roles
from arrowtok.loaders.families.folders import OWN_KEYWORDS, family_of, recognise
from arrowtok.loaders.files import (
    FROM_TIKTOKEN,
    FilePath,
    as_path,
    read_json,
    reading,
    refuse_rank_file,
)
from arrowtok.loaders.folder import FolderOptions, TokenizerFolder
from arrowtok.loaders.overrides import with_pipeline_overrides
from arrowtok.loaders.parsing import read_description
from arrowtok.models.merge_list import BpeTables


def open_folder(name: FilePath, options: FolderOptions) -> TokenizerFolder:
    """A folder on disk or on the Hub. What exists or is written like a path is on disk."""
    root = as_path(name)
    if isinstance(name, str) and not root.exists() and not name.startswith((".", "/", "~")):
        from arrowtok.loaders.hub import open_repository  # Slow to import.

        return open_repository(name, options)
    if options.revision is not None:
        raise ArrowtokError(f"revision applies to the Hub, and {name} is a local path.")
    return TokenizerFolder.on_disk(root / options.subfolder)


def load_folder(folder: TokenizerFolder, overrides: Json | None = None) -> Definition:
    """Load a folder: its pipeline from the best file that it has, and then its settings.

    `overrides`, from `read_overrides`, take the place of entries in its tokenizer_config.json.
    """
    overrides = overrides or {}
    with reading(folder):
        # Configs are fetched first, so a broken download never caches a vocabulary without them.
        config, defaults = read_config(folder) | overrides, defaults_of(folder)
        model_config = folder.json("config.json")
        stored = saved.own_pipeline(folder)
        built = None if stored else recognise(folder, config)
        pipeline = stored or built
        if pipeline is None and "tokenizer.json" in folder:
            with reading(path := folder.path("tokenizer.json")):
                pipeline = _from_json(*read_description(path))
        if pipeline is None:
            definition = _from_vocabulary_files(folder, config, defaults)
        else:
            definition = configured(pipeline, config, defaults)
        definition = with_model_roles(definition, config, model_config)
        definition = saved.with_own_settings(definition, folder, overridden=overrides)
        family = family_of(folder)
        applied = OWN_KEYWORDS.get(family, ()) if built else ()
        return with_pipeline_overrides(definition, overrides, family, applied)


def warn_of_own_code(folder: TokenizerFolder) -> None:
    """Tell a caller who trusts a repository's own tokenizer class that it is not run."""
    classes = folder.config.get("auto_map")
    if isinstance(classes, list) or "AutoTokenizer" in (classes or ()):
        message = (
            f"{folder} has a tokenizer class of its own, which may give other ids than its files. "
            "Tokenizer runs no such code, even with trust_remote_code."
        )
        warnings.warn(message, ArrowtokWarning, stacklevel=3)


def load_file(path: Path, merges: FilePath | None, overrides: Json) -> Definition:
    """Load one file. `overrides` are as in `load_folder`."""
    definition = _from_file(path, merges)
    if not overrides:
        return definition
    with reading(path):
        definition = configured(definition, overrides, ClassDefaults())
        return with_pipeline_overrides(definition, overrides)


def _from_file(path: Path, merges: FilePath | None) -> Definition:
    """The definition in one file, whose format is told from its name and content."""
    with reading(path):
        if path.is_dir():
            raise ArrowtokError("It is a folder. Use Tokenizer.from_pretrained.")
        if merges is not None:
            return vocabulary_files.byte_level(read_json(path), merges, {}, GPT2)
        if re.search(r"\.(model(\.v\d\w*)?|spm)$", path.name, re.IGNORECASE):
            return sentencepiece.load(path)
        if path.suffix.lower() == ".tiktoken":
            raise ArrowtokError(f"It is a rank file. Use {FROM_TIKTOKEN}.")
        if path.suffix.lower() == ".txt":
            return vocabulary_files.bert(path, {}, BERT)
        refuse_rank_file(path)
        content, tables = read_description(path)
        if tekken.is_tekken(content):
            return tekken.define(content, tables, {}, ClassDefaults())
        if _is_vocabulary(path, content):
            beside = path.with_name(path.name.removesuffix("vocab.json") + "merges.txt")
            if not beside.exists():
                raise ArrowtokError(
                    "It is a vocabulary alone. Put its merges.txt beside it, or in Python pass "
                    "that as merges=... If it is wav2vec2's, load its folder."
                )
            return vocabulary_files.byte_level(content, beside, {}, GPT2)
        return from_json_alone(_from_json(content, tables))


def from_json_alone(pipeline: Definition) -> Definition:
    """Complete a tokenizer.json that has no config: sides and pad token follow what it stores."""
    return configured(pipeline, {}, ClassDefaults())


def _is_vocabulary(path: Path, content: Json) -> bool:
    """Whether a JSON file is a vocab.json, and not a tokenizer.json."""
    if isinstance(content.get("model"), dict) or path.name == saved.OWN_FILE:
        return False
    return path.name.endswith("vocab.json") or set(map(type, content.values())) == {int}


def _from_json(content: Json, tables: BpeTables | None) -> Definition:
    if content == saved.PLACEHOLDER:
        raise ArrowtokError(
            f"The tokenizer is in the {saved.OWN_FILE} that was saved beside it. "
            "Load their folder instead, as Tokenizer.from_pretrained does."
        )
    return tokenizer_json.from_json(content, tables)


def _from_vocabulary_files(
    folder: TokenizerFolder, config: Json, defaults: ClassDefaults
) -> Definition:
    kind = folder.tokenizer_class
    if "vocab.json" in folder and "merges.txt" in folder:
        defaults = defaults if kind else GPT2
        if defaults.pipeline in ("gpt2", "roberta"):
            vocabulary, merges = folder.json("vocab.json"), folder.path("merges.txt")
            return vocabulary_files.byte_level(vocabulary, merges, config, defaults)
    elif "vocab.txt" in folder and (not kind or defaults.pipeline == "bert"):
        config = {"do_lower_case": True, **config} if kind else config
        return vocabulary_files.bert(folder.path("vocab.txt"), config, defaults if kind else BERT)
    if tekken.FILE in folder:
        with reading(path := folder.path(tekken.FILE)):
            return tekken.define(*read_description(path), config, defaults)
    for name in sorted(name for name in folder.names if name.endswith(".tiktoken")):
        raise ArrowtokError(f"It has no tokenizer.json. For its {name}, use {FROM_TIKTOKEN}.")
    if not folder.has_vocabulary:
        raise ArrowtokError("It has no tokenizer.json, vocabulary or SentencePiece model.")
    raise ArrowtokError(
        f"It has no tokenizer.json, and the pipeline that its class ({kind or 'not named'}) builds "
        "from the other files is not supported. Save it again with transformers to get one."
    )
