"""The base classes of trainers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from arrowtok.core.added_token import AddedToken
from arrowtok.core.roles import Model
from arrowtok.engine.counting import WordCounts
from arrowtok.errors import ArrowtokError
from arrowtok.models.vocabulary import require_text
from arrowtok.settings import check_at_least, check_value, refuse_unknown

# The least value of each numeric option.
_LEAST = {
    "vocab_size": 1,
    "min_frequency": 0,
    "limit_alphabet": 1,
    "max_token_length": 1,
    "max_piece_length": 1,
    "n_sub_iterations": 1,
    "seed_size": 1,
}


@dataclass(kw_only=True)
class Trainer:
    """Training options, checked whenever set. Subclasses are `@dataclass(kw_only=True)`."""

    vocab_size: int = 30_000
    show_progress: bool = True
    special_tokens: Sequence[str | AddedToken] = field(default_factory=list)

    def __new__(cls, *positional: object, **options: object) -> Self:
        if positional:
            raise ArrowtokError(f"{cls.__name__} takes options by name, as in vocab_size=8000.")
        refuse_unknown(cls.__name__, options, [each.name for each in fields(cls)])
        return super().__new__(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        types = {each.name: each.type for each in fields(self)}
        refuse_unknown(type(self).__name__, [name], types)
        check_value(name, value, types[name])
        super().__setattr__(name, self._checked(name, value))

    def _checked(self, name: str, value: Any) -> Any:
        """The value to keep for an option. Its type has been checked, unless it is a list."""
        if name in _LEAST and value is not None:
            check_at_least(name, value, _LEAST[name])
            return int(value)
        if name == "special_tokens":
            tokens = _listed(name, value, str | AddedToken)
            if "" in tokens:
                raise ArrowtokError("A special token cannot be empty.")
            return tokens
        if name == "initial_alphabet":
            return sorted({each[0] for each in _listed(name, value, str) if each})
        if isinstance(value, str):
            require_text(name, [value])
        return value

    def _require_size(self, needed: int, what: str, remedy: str = "") -> None:
        """Raise unless `vocab_size` can hold the `needed` entries, which `what` describes."""
        if needed > self.vocab_size:
            raise ArrowtokError(
                f"vocab_size is {self.vocab_size:,}, but {what} alone need {needed:,} entries. "
                f"Raise vocab_size{remedy}."
            )


class WordTrainer(Trainer, ABC):
    """A trainer that needs only the counts of the words."""

    _model_class: ClassVar[type[Model]]

    @abstractmethod
    def _learn(self, words: WordCounts, like: Any, reserved: Sequence[str]) -> Model:
        """Learn a model with the options of `like`. The distinct `reserved` get the first ids."""


def _listed(name: str, values: Any, kind: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise ArrowtokError(f"{name} must be a list, not {values!r:.80}.")
    listed = list(values)
    for value in listed:
        check_value(f"Each of {name}", value, kind)
    require_text(name, map(str, listed))
    return listed
