"""What every component is: immutable settings, a JSON form, and a call over a whole column."""

from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from typing import Any, Self, TypeAlias, TypedDict, TypeVar

import pyarrow as pa

from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError, did_you_mean

Json: TypeAlias = dict[str, Any]
SomeComponent = TypeVar("SomeComponent", bound="Component")


class JsonForm(TypedDict, total=False):
    """The `metadata` of a component's field that tokenizer.json does not hold just as it is."""

    key: str  # Its name in JSON.
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]
    omit_default: bool  # For options of our own, which tokenizers does not know.


class Component(ABC):
    """The base of normalizers, pre-tokenizers, models, post-processors and decoders.

    Subclasses are `@settings` classes whose names and fields are those of tokenizer.json. Their
    methods have underscores to stay out of the public API. Other packages call them through the
    functions at the end of this module and of roles.py.
    """

    def __call__(self, data: Any, *, column: str = "text") -> Any:
        """Apply to a list or Arrow array; or to a record batch or table, replacing `column`."""
        if not isinstance(data, pa.RecordBatch | pa.Table):
            return self._apply(data)
        require_column(data.schema, column)
        result = self._apply(data.column(column))
        return data.set_column(data.schema.get_field_index(column), column, result)

    @abstractmethod
    def _apply(self, column: Any) -> pa.Array:
        """Run the component alone, on one column."""

    def _to_json(self) -> Json:
        description = {"type": type(self).__name__}
        for each in fields(self):  # type: ignore[arg-type]
            value, form = getattr(self, each.name), each.metadata
            if not (form.get("omit_default") and value == each.default):
                description[form.get("key", each.name)] = form.get("write", _json_value)(value)
        return description

    @classmethod
    def _from_json(cls, options: Json) -> Self:
        """Build from the JSON form less its "type". An unknown key is an error."""
        arguments = dict(options)
        for each in fields(cls):  # type: ignore[arg-type]
            if (key := each.metadata.get("key", each.name)) in options:
                value, read = arguments.pop(key), each.metadata.get("read")
                arguments[each.name] = read(value) if read else value
        return cls(**arguments)

    def __getstate__(self) -> Json:
        # Tables built on first use stay out of pickles, and so out of fingerprints.
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]


def _json_value(value: Any) -> Any:
    match value:
        case Component():
            return value._to_json()
        case (Component(), *_):
            return [each._to_json() for each in value]
    return list(value) if isinstance(value, tuple) else value


def as_base64(name: str) -> JsonForm:
    """The JSON form of the bytes field `name`."""

    def read(text: Any) -> bytes:
        try:
            return b64decode(text, validate=True)
        except (TypeError, ValueError):
            raise ArrowtokError(f"The {name} is not base64.") from None

    return JsonForm(write=lambda value: b64encode(value).decode(), read=read)


def as_component(role: str, cls: type[Component]) -> JsonForm:
    """The JSON form of a field that holds one component of the class `cls`."""
    return JsonForm(read=lambda description: read_component(role, description, [cls]))


def read_component(
    role: str,
    description: object,
    classes: Collection[type[SomeComponent]],
    type_by_key: Mapping[str, str] | None = None,
) -> SomeComponent:
    """Build the component that a JSON object describes, which must be one of `classes`.

    The oldest files give no "type". Then the first key of `type_by_key` that is present tells it.
    """
    options = dict(description) if isinstance(description, dict) else {}
    implied = (name for key, name in (type_by_key or {}).items() if key in options)
    name, known = options.pop("type", next(implied, None)), {cls.__name__: cls for cls in classes}
    if not isinstance(name, str):
        raise ArrowtokError(f"A {role} must be an object with a type, not {description!r:.80}.")
    if name not in known:
        raise ArrowtokError(f"The {role} {name!r} is not supported. {did_you_mean(name, known)}")
    if name == "Sequence":
        key = fields(known[name])[0].name  # type: ignore[arg-type]
        if isinstance(options.get(key), list):
            options[key] = [
                read_component(role, each, classes, type_by_key) for each in options[key]
            ]
    return known[name]._from_json(options)


def to_json(component: Component) -> Json:
    """A component as tokenizer.json describes it."""
    return component._to_json()
