"""Text columns to token columns: Arrow in, Arrow out, the reference tokenizer's ids.

The names in `__all__`, here and in the modules it lists, are the public API. Everything else is
internal, whatever its spelling.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from arrowtok import moved  # noqa: F401  # Importing it lets old pickles load.
from arrowtok.errors import ArrowtokError, ArrowtokWarning

if TYPE_CHECKING:
    from arrowtok import (
        decoders,
        families,
        models,
        normalizers,
        pre_tokenizers,
        processors,
        trainers,
    )
    from arrowtok.core.added_token import AddedToken
    from arrowtok.core.regex import Regex
    from arrowtok.integrations.datasets import map_dataset
    from arrowtok.integrations.spark import map_dataframe
    from arrowtok.integrations.transformers import AutoTokenizer, accelerate
    from arrowtok.jobs.report import Report
    from arrowtok.jobs.running import run
    from arrowtok.resources import configure
    from arrowtok.steps.chat import TokenizeChat
    from arrowtok.steps.chunk import Chunk
    from arrowtok.steps.completion import TokenizeCompletion
    from arrowtok.steps.context import Context
    from arrowtok.steps.filter import Filter
    from arrowtok.steps.format_text import FormatText
    from arrowtok.steps.pack import Pack
    from arrowtok.steps.preference import TokenizePreference
    from arrowtok.steps.protocol import StatefulStep, Step
    from arrowtok.steps.tokenize import Tokenize
    from arrowtok.streaming.indexed.dataset import load
    from arrowtok.streaming.indexed.mixing import mix
    from arrowtok.streaming.stream import stream
    from arrowtok.tokenizer import Tokenizer

__version__ = "0.1.0"

__all__ = [
    "AddedToken",
    "ArrowtokError",
    "ArrowtokWarning",
    "AutoTokenizer",
    "Chunk",
    "Context",
    "Filter",
    "FormatText",
    "Pack",
    "Regex",
    "Report",
    "StatefulStep",
    "Step",
    "Tokenize",
    "TokenizeChat",
    "TokenizeCompletion",
    "TokenizePreference",
    "Tokenizer",
    "accelerate",
    "configure",
    "decoders",
    "families",
    "load",
    "map_dataframe",
    "map_dataset",
    "mix",
    "models",
    "normalizers",
    "pre_tokenizers",
    "processors",
    "run",
    "stream",
    "trainers",
]

# Imported on first use, so that `arrowtok --help` does not wait for Numba and Arrow.
HOMES = {
    "AddedToken": "core.added_token",
    "AutoTokenizer": "integrations.transformers",
    "Chunk": "steps.chunk",
    "Context": "steps.context",
    "Filter": "steps.filter",
    "FormatText": "steps.format_text",
    "Pack": "steps.pack",
    "Regex": "core.regex",
    "Report": "jobs.report",
    "StatefulStep": "steps.protocol",
    "Step": "steps.protocol",
    "Tokenize": "steps.tokenize",
    "TokenizeChat": "steps.chat",
    "TokenizeCompletion": "steps.completion",
    "TokenizePreference": "steps.preference",
    "Tokenizer": "tokenizer",
    "accelerate": "integrations.transformers",
    "configure": "resources",
    "load": "streaming.indexed.dataset",
    "map_dataframe": "integrations.spark",
    "map_dataset": "integrations.datasets",
    "mix": "streaming.indexed.mixing",
    "run": "jobs.running",
    "stream": "streaming.stream",
}


def __getattr__(name: str) -> Any:
    if name in HOMES:
        return getattr(import_module(f"arrowtok.{HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"arrowtok.{name}")
    raise AttributeError(f"module 'arrowtok' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
