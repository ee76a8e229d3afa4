"""Where tests find their data. What cannot be had skips the test, with the reason."""

import json
import os
from functools import cache
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from huggingface_hub import snapshot_download

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
CORPORA = ("english", "code", "multilingual", "short")
TOKENIZER_FILES = ["tokenizer*", "special_tokens_map.json", "config.json", "added_tokens.json"]
TOKENIZER_FILES += ["vocab.*", "merges.txt", "*.model", "chat_template.*"]


def data_file(name):
    """A file under the folder that ARROWTOK_TEST_DATA names, which holds corpus/ and reference/."""
    folder = os.environ.get("ARROWTOK_TEST_DATA")
    if not folder:
        pytest.skip("ARROWTOK_TEST_DATA is not set")
    return Path(folder, name)


def reference_file(name):
    return data_file(f"reference/{name}")


def corpus_sample(name, rows):
    """The first texts of a corpus file, whose rows are in random order."""
    file = pq.ParquetFile(data_file(f"corpus/{name}.parquet"))
    return next(file.iter_batches(rows, columns=["text"]))["text"].to_pylist()


def hub_folder(name):
    """A local folder with the tokenizer files of a Hub model."""
    folder, failure = _download(name)
    if folder is None:
        pytest.skip(f"{name} cannot be downloaded: {failure}")
    return folder


@cache
def _download(name):
    try:
        return Path(snapshot_download(name, allow_patterns=TOKENIZER_FILES)), None
    except OSError as error:
        return None, type(error).__name__


def json_of(component):
    """As it would be read back from a file."""
    return json.loads(json.dumps(component._to_json()))
