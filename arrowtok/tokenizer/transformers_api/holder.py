"""The one piece of state in a `Tokenizer`, and attributes that read and replace it."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar, overload

from arrowtok.core.definition import Definition
from arrowtok.engine.encoder import Encoder
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.settings import check_value

T = TypeVar("T")

_VOCABULARY = ("model", "added_tokens")


class Holder:
    """The base of `Tokenizer`'s mixins. It holds their state, an immutable snapshot.

    A change swaps in a new snapshot, so steps and running calls keep the one that they have.
    """

    # With slots, assigning a setting that arrowtok lacks, such as `add_bos_token`, is an error.
    __slots__ = ("__weakref__", "_name", "_snapshot")
    _snapshot: Snapshot
    _name: str  # Not pickled, since pickles are fingerprints, and a path must not change those.

    @classmethod
    def _from_definition(cls, definition: Definition) -> Self:
        tokenizer = cls.__new__(cls)
        tokenizer._snapshot = Snapshot(definition)
        return tokenizer

    @property
    def _definition(self) -> Definition:
        return self._snapshot.definition

    @property
    def _encoder(self) -> Encoder:
        return self._snapshot.encoder

    def _change(self, **fields: Any) -> None:
        """Replace fields of the definition. If none differs, the snapshot and its cache stay."""
        if any(getattr(self._definition, name) != value for name, value in fields.items()):
            name = self._snapshot.name if fields.keys().isdisjoint(_VOCABULARY) else ""
            self._snapshot = Snapshot(replace(self._definition, **fields), name=name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Holder) and self._snapshot == other._snapshot

    def __copy__(self) -> Self:
        other = type(self).__new__(type(self))
        for name, value in self._attributes().items():
            object.__setattr__(other, name, value)
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = memo[id(self)] = type(self).__new__(type(self))
        memo[id(self._snapshot)] = self._snapshot  # It is immutable.
        for name, value in deepcopy(self._attributes(), memo).items():
            object.__setattr__(other, name, value)
        return other

    def _attributes(self) -> dict[str, Any]:
        """What a copy keeps, which is more than a pickle: also the name and a subclass's own."""
        state: Any = object.__getstate__(self)  # The instance's dict or None, and its slots.
        return {**(state[0] or {}), **state[1]}

    def __getstate__(self) -> Snapshot:
        return self._snapshot

    def __setstate__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot


class Setting(Generic[T]):
    """An attribute that reads and replaces the definition's field of the same name.

    Values must fit `annotation`. `doc` is what `help()` shows.
    """

    def __init__(self, annotation: Any, doc: str) -> None:
        self.annotation, self.__doc__ = annotation, doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, holder: None, owner: type) -> Self: ...
    @overload
    def __get__(self, holder: Holder, owner: type) -> T: ...
    def __get__(self, holder: Holder | None, owner: type) -> Self | T:
        return self if holder is None else self.read(holder._definition)

    def __set__(self, holder: Holder, value: T) -> None:
        check_value(self.name, value, self.annotation)
        holder._change(**self.changes(holder._definition, value))

    def read(self, definition: Definition) -> T:
        value: T = getattr(definition, self.name)
        return value

    def changes(self, definition: Definition, value: T) -> dict[str, Any]:
        """The fields of `definition` to replace when `value` is assigned."""
        return {self.name: value}
