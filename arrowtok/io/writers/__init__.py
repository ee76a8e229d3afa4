"""The output formats. A new one is a module with a `Writer`, and a line in `WRITERS`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arrowtok.io.writers.base import Writer

# By the value of `format`: the class, which is imported on first use.
WRITERS = {
    "parquet": "parquet:ParquetWriter",
    "arrow": "arrow:ArrowWriter",
    "megatron": "megatron:MegatronWriter",
    "nanogpt": "nanogpt:NanoGptWriter",
    "datatrove": "datatrove:DatatroveWriter",
}


def writer_class(name: str) -> type["Writer"]:
    return resolve_name(f"{__name__}.{WRITERS[name]}")  # type: ignore[no-any-return]


def unfinished_markers(*, of_parts: bool = False) -> set[str]:
    """The names of the files that mark a folder as unfinished: all, or those among table parts."""
    writers = map(writer_class, WRITERS)
    return {each.marker() for each in writers if not (of_parts and each.is_flat)}
