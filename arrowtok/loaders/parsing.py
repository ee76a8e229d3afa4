"""Parsing a tokenizer's JSON file once on a machine, with BPE's large tables set apart."""

from arrowtok.core.component import Json
from arrowtok.kernels.runtime.prepared import prepared
from arrowtok.loaders import tekken, tokenizer_json
from arrowtok.loaders.files import FilePath, parse_json, read_bytes, reading
from arrowtok.models.merge_list import BpeTables


def read_description(path: FilePath) -> tuple[Json, BpeTables | None]:
    """The object in a file, and the tables taken out of a tokenizer.json or tekken.json."""
    with reading(path):
        return _parsed_file(read_bytes(path))


@prepared
def _parsed_file(content: bytes) -> tuple[Json, BpeTables | None]:
    description = parse_json(content)
    if tekken.is_tekken(description):
        return description, tekken.take_tables(description)
    return description, tokenizer_json.take_tables(description)
