"""The notes that `datasets` keeps on a table's columns, as far as they suit a job's output."""

import json
from functools import lru_cache
from typing import Any

import pyarrow as pa

from arrowtok.io.schemas import FEATURES_KEY

# Features that say no more than the column's Arrow type does.
_PLAIN = ("Value", "List", "LargeList", "Sequence")


def kept_features(schema: pa.Schema) -> bytes | None:
    """The notes on those columns of `schema` that need any, in a form that datasets 3 reads too."""
    notes = (schema.metadata or {}).get(FEATURES_KEY)
    return _kept(notes, frozenset(schema.names)) if notes else None


@lru_cache(maxsize=8)
def _kept(notes: bytes, names: frozenset[str]) -> bytes | None:
    try:
        features = dict(json.loads(notes)["info"]["features"])
    except (ValueError, KeyError, TypeError):
        return None
    kept = {
        name: _spelled_for_all(each)
        for name, each in features.items()
        if name in names and _says_more(each)
    }
    return json.dumps({"info": {"features": kept}}).encode() if kept else None


def _says_more(feature: Any) -> bool:
    if isinstance(feature, list):
        return any(map(_says_more, feature))
    if not isinstance(feature, dict):
        return False
    kind = feature.get("_type")
    return (isinstance(kind, str) and kind not in _PLAIN) or _says_more([*feature.values()])


def _spelled_for_all(feature: Any) -> Any:
    """`feature` without "List", which only datasets 4 and later know."""
    if not isinstance(feature, dict):
        return feature
    spelled = {key: _spelled_for_all(value) for key, value in feature.items()}
    if spelled.get("_type") != "List":
        return spelled
    item = spelled["feature"]
    is_struct = isinstance(item, dict) and "_type" not in item
    return [item] if is_struct else spelled | {"_type": "Sequence"}
