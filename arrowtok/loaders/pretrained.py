"""Loading a file or a folder, by choosing the loader that fits it."""

import re
from pathlib import Path

from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.errors import ArrowtokError
from arrowtok.loaders import saved, sentencepiece, tokenizer_json, vocabulary_files
from arrowtok.loaders.class_defaults import BERT, GPT2, ClassDefaults
from arrowtok.loaders.config import configured, defaults_of, read_config, with_model_roles
from arrowtok.loaders.families.folders import recognise
from arrowtok.loaders.files import FROM_TIKTOKEN, FilePath, as_path, read_json, reading
from arrowtok.loaders.folder import TokenizerFolder


def open_folder(
    name: FilePath, *, revision: str | None, token: str | bool | None, subfolder: str
) -> TokenizerFolder:
    """A folder on disk or on the Hub. What exists or is written like a path is on disk."""
    root = as_path(name)
    if isinstance(name, str) and not root.exists() and not name.startswith((".", "/", "~")):
        from arrowtok.loaders.hub import open_repository  # Slow to import.

        return open_repository(name, revision=revision, token=token, subfolder=subfolder)
    if revision is not None:
        raise ArrowtokError(f"revision applies to the Hub, and {name} is a local path.")
    return TokenizerFolder.on_disk(root / subfolder)


def load_folder(folder: TokenizerFolder) -> Definition:
    """Load a folder: its pipeline from the best file that it has, and then its settings."""
    with reading(folder):
        # Configs are fetched first, so a broken download never caches a vocabulary without them.
        config, defaults = read_config(folder), defaults_of(folder)
        model_config = folder.json("config.json")
        pipeline = saved.own_pipeline(folder) or recognise(folder)
        if pipeline is None and "tokenizer.json" in folder:
            with reading(path := folder.path("tokenizer.json")):
                pipeline = _from_json(read_json(path))
        if pipeline is None:
            definition = _from_vocabulary_files(folder, config, defaults)
        else:
            definition = configured(pipeline, config, defaults)
        return saved.with_own_settings(with_model_roles(definition, config, model_config), folder)


def load_file(path: Path, merges: FilePath | None) -> Definition:
    """Load one file, whose format is told from its name and content."""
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
        content = read_json(path)
        if _is_vocabulary(path, content):
            beside = path.with_name(path.name.removesuffix("vocab.json") + "merges.txt")
            if not beside.exists():
                raise ArrowtokError(
                    "It is a vocabulary alone. Put its merges.txt beside it, or in Python pass "
                    "that as merges=..."
                )
            return vocabulary_files.byte_level(content, beside, {}, GPT2)
        return from_json_alone(_from_json(content))


def from_json_alone(pipeline: Definition) -> Definition:
    """Complete a tokenizer.json that has no config: sides and pad token follow what it stores."""
    return configured(pipeline, {}, ClassDefaults())


def _is_vocabulary(path: Path, content: Json) -> bool:
    """Whether a JSON file is a vocab.json, and not a tokenizer.json."""
    if isinstance(content.get("model"), dict) or path.name == saved.OWN_FILE:
        return False
    return path.name.endswith("vocab.json") or set(map(type, content.values())) == {int}


def _from_json(content: Json) -> Definition:
    if content == saved.PLACEHOLDER:
        raise ArrowtokError(
            f"The tokenizer is in the {saved.OWN_FILE} that was saved beside it. "
            "Load their folder instead, as Tokenizer.from_pretrained does."
        )
    return tokenizer_json.from_json(content)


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
    if not any(name.startswith("vocab") or name.endswith(".model") for name in folder.names):
        raise ArrowtokError("It has no tokenizer.json, vocabulary or SentencePiece model.")
    raise ArrowtokError(
        f"It has no tokenizer.json, and the pipeline that its class ({kind or 'not named'}) builds "
        "from the other files is not supported. Save it again with transformers to get one."
    )
