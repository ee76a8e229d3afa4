"""What every component is: immutable settings, a JSON form, and a call over a whole column."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, Self, TypeAlias, TypeVar

import pyarrow as pa

from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError, did_you_mean

Json: TypeAlias = dict[str, Any]
SomeComponent = TypeVar("SomeComponent", bound="Component")


class Component(ABC):
    """Subclasses are `@settings` classes, named and fielded as in tokenizer.json.

    Methods with a leading underscore are for the rest of arrowtok, and not part of the public API.
    """

    def __call__(self, data: Any, *, column: str = "text") -> Any:
        """Apply to a list or Arrow array; or to a record batch or table, replacing `column`."""
        if not isinstance(data, pa.RecordBatch | pa.Table):
            return self._apply(data)
        require_column(data.schema, column)
        result = self._apply(data.column(column))
        return data.set_column(data.schema.get_field_index(column), column, result)

    @abstractmethod
    def _apply(self, column: Any) -> pa.Array: ...

    def _to_json(self) -> Json:
        own = {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]
        return {"type": type(self).__name__, **own}

    @classmethod
    def _from_json(cls, own: Json) -> Self:
        """Build from the JSON form less its "type". An unknown key is an error."""
        return cls(**own)

    def __getstate__(self) -> Json:
        # Tables built on first use stay out of pickles, and so out of fingerprints.
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]


def read_component(
    role: str, description: object, classes: Iterable[type[SomeComponent]]
) -> SomeComponent:
    """The component that a JSON object describes, among `classes`."""
    if not isinstance(description, dict) or not isinstance(description.get("type"), str):
        raise ArrowtokError(f"A {role} must be an object with a type, not {description!r:.80}.")
    own = dict(description)
    name, known = own.pop("type"), {cls.__name__: cls for cls in classes}
    if name not in known:
        raise ArrowtokError(f"The {role} {name!r} is not supported. {did_you_mean(name, known)}")
    return known[name]._from_json(own)


def to_json(component: Component) -> Json:
    """A component as tokenizer.json describes it."""
    return component._to_json()
