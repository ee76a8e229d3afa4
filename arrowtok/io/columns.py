"""From the columns that a reader finds in files to those that a source gives."""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from arrowtok.core.columns.nested import field_paths, overlaps
from arrowtok.errors import ArrowtokError
from arrowtok.io.names import holders, respelled, respellings
from arrowtok.io.partitions import partition_values
from arrowtok.io.readers.options import ReadOptions
from arrowtok.io.schemas import conform, unify
from arrowtok.io.views import with_plain_strings, without_views


class Columns:
    """Names columns as they are wanted, keeps those of `input_columns`, and adds those of paths.

    Files are known by their number. A schema is `stored` if it names columns as the files do.
    """

    def __init__(
        self,
        options: ReadOptions,
        wanted: Collection[str],
        found: Sequence[Collection[str]],
        paths: Sequence[str],
        names: Sequence[str],
    ) -> None:
        self._selected, self._file_column = options.input_columns, options.file_column
        self._added = [partition_values(path) if options.partitioning else {} for path in paths]
        if options.partitioning and not any(self._added):
            raise ArrowtokError("partitioning='hive' finds no folder with a name like key=value.")
        self._keys = list(dict.fromkeys(key for each in self._added for key in each))
        if self._file_column:
            for added, name in zip(self._added, names, strict=True):
                added[self._file_column] = name
        wanted = {*wanted, *(self._selected or ())}.difference(self._keys, [self._file_column])
        # For each file, the wanted name of each column that it spells in another way.
        self._renames = [respellings(each, wanted) for each in found]
        self.spellings = {(new, old) for each in self._renames for old, new in each.items()}
        pairs = zip(found, self._renames, strict=True)
        # The names that some file uses for a column that keeps it.
        self._kept = {name for own, renames in pairs for name in own if name not in renames}

    def as_spelled(self, names: Collection[str]) -> set[str]:
        """These wanted names, in each way that a file spells them."""
        own = {name for name in names if not respelled([name], self.spellings)}
        own.update(name for name in names if self._kept.intersection(holders(name)))
        return own.union(respelled(names, self.spellings))

    def schema_of(self, stored: pa.Schema) -> pa.Schema:
        """The source's schema. The columns that come from paths are last."""
        fields: dict[str, pa.Field] = {}
        for field in stored:
            names = sorted(new for new, old in self.spellings if old == field.name)
            for name in names + [field.name] * (not names or field.name in self._kept):
                new = field.with_name(name).with_type(without_views(field.type))
                if (old := fields.setdefault(name, new)) is not new:
                    both = {"some files": pa.schema([old]), "others": pa.schema([new])}
                    fields[name] = unify(both).field(0)
        for key in self._keys:
            fields.setdefault(key, pa.field(key, pa.string()))
        kept = self.selected(pa.schema(fields.values(), stored.metadata))
        if self._file_column in kept.names:
            raise ArrowtokError(
                f"The input already has a column {self._file_column!r}. Give file_column another "
                "name."
            )
        if self._file_column:
            kept = kept.append(pa.field(self._file_column, pa.string()))
        paths = set(field_paths(kept))
        for name in self._selected or ():
            if name not in paths:
                raise ArrowtokError(f"input_columns names {name!r}, which no file has.")
        return kept

    def selected(self, schema: pa.Schema, file: int | None = None) -> pa.Schema:
        """A schema, of the source or of one file, with only what `input_columns` names."""
        if self._selected is None:
            return schema
        renames = {} if file is None else self._renames[file]
        names = set(self._selected)
        fields = (_selected(each, renames.get(each.name, each.name), names) for each in schema)
        return pa.schema([each for each in fields if each is not None], schema.metadata)

    def stored_names(self, file: int, names: Collection[str], stored: pa.Schema) -> list[str]:
        """What a file calls those of these columns that it may have."""
        renames = self._renames[file]
        own = {new: old for old, new in renames.items()}
        present = set(stored.names).difference([self._file_column])
        return [own.get(n, n) for n in names if n not in renames and own.get(n, n) in present]

    def added(self, file: int) -> Mapping[str, str | None]:
        """The values that a file's path gives to each of its rows."""
        return self._added[file]

    def shaped(self, file: int, batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
        """A batch of a file under the source's `schema`, or a part of that."""
        if (renames := self._renames[file]) and batch.num_columns:
            batch = batch.rename_columns([renames.get(name, name) for name in batch.schema.names])
        batch = with_plain_strings(batch)
        for name, value in self._added[file].items():
            if name not in schema.names:
                continue
            if name not in batch.schema.names:
                batch = batch.append_column(name, _repeated(value, schema.field(name), len(batch)))
            elif value is not None and batch[name].null_count:  # A file's own values come first.
                filler = _repeated(value, schema.field(name), 1)[0]
                filled = batch[name].cast(filler.type).fill_null(filler)
                batch = batch.set_column(batch.schema.get_field_index(name), name, filled)
        return conform(batch, schema)


def _selected(field: pa.Field, path: str, names: Collection[str]) -> pa.Field | None:
    """The field at `path`, with only the parts of these names. None if it has none."""
    if path in names:
        return field
    if not (pa.types.is_struct(field.type) and overlaps(path, names)):
        return None
    inner = (_selected(each, f"{path}.{each.name}", names) for each in field.type)
    kept = [each for each in inner if each is not None]
    return field.with_type(pa.struct(kept)) if kept else None


def _repeated(value: str | None, field: pa.Field, rows: int) -> pa.Array:
    try:
        return pa.repeat(pa.scalar(value, pa.string()).cast(field.type), rows)
    except pa.ArrowException:
        raise ArrowtokError(
            f"Column {field.name!r} holds {field.type} in some files, but the name of a folder "
            f"gives it {value!r}. Read those files apart, or without partitioning."
        ) from None
