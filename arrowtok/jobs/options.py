"""The options of `run` that decide what is written."""

from dataclasses import KW_ONLY
from typing import Literal

from arrowtok.errors import ArrowtokError
from arrowtok.io.writers import WRITERS, writer_class
from arrowtok.io.writers.flat import IdType
from arrowtok.io.writers.parquet import ParquetEncoding
from arrowtok.settings import check_at_least, check_choice, settings


@settings
class OutputOptions:
    """Those options, checked. A writer fills in its own that are None."""

    _: KW_ONLY
    format: str = "parquet"
    parquet_encoding: ParquetEncoding | None = None
    dtype: IdType | None = None
    max_tokens_per_file: int | None = None
    deduplicate: str | None = None
    shuffle: bool | Literal["documents"] = False
    validation_share: float = 0.0
    validation_key: str | None = None
    seed: int = 0
    limit: int | None = None

    def __post_init__(self) -> None:
        check_choice("format", self.format, WRITERS)
        check_at_least("seed", self.seed, 0)
        check_at_least("limit", self.limit, 0)
        check_at_least("max_tokens_per_file", self.max_tokens_per_file, 1)
        if not 0 <= self.validation_share < 1:
            raise ArrowtokError(
                f"validation_share must be at least 0 and below 1, not {self.validation_share}."
            )
        if self.validation_key is not None and not self.validation_share:
            raise ArrowtokError("validation_key needs a validation_share.")
        for name, value in vars(self).items():
            formats = [each for each in WRITERS if _applies(name, each)]
            if value is not None and formats and self.format not in formats:
                raise ArrowtokError(
                    f"{name} applies only to {', '.join(formats)}. It does not apply to the format "
                    f"{self.format!r}."
                )
        # NumPy's numbers, or 0 for 0.0, must describe the same job.
        object.__setattr__(self, "validation_share", float(self.validation_share))
        for name in ("seed", "limit", "max_tokens_per_file"):
            if (number := getattr(self, name)) is not None:
                object.__setattr__(self, name, int(number))

    @property
    def key_columns(self) -> list[str]:
        """The input columns that the job itself reads."""
        return [name for name in (self.deduplicate, self.validation_key) if name is not None]


def _applies(option: str, format: str) -> bool:
    """Whether this is an option of some formats only, and this format is one."""
    kind = writer_class(format)
    return kind.is_flat if option == "max_tokens_per_file" else option in kind.options
