"""A recipe's `[tokenizer]`: one to load, one of a named family, or one to train on the inputs."""

import inspect
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from arrowtok import families
from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError, did_you_mean
from arrowtok.io.inputs import Source
from arrowtok.settings import check_at_least, check_value, refuse_unknown, settings
from arrowtok.tokenizer import Tokenizer, definition_of, tokenizer_from
from arrowtok.trainers.corpus import corpus_of
from arrowtok.trainers.presets import ModelName, untrained
from arrowtok.trainers.training import TrainOptions, train

# The keys of [tokenizer] that are not fields of `Named`.
OTHER_KEYS = ("family", "train", "max_tokenizer_bytes")


@settings
class Named:
    """A tokenizer to load from the Hub, a folder or a file. With `pattern`, from a rank file."""

    _: KW_ONLY
    name: str
    revision: str | None = None
    subfolder: str | None = None
    add_prefix_space: bool | None = None
    pattern: str | None = None
    special_tokens: dict[str, int] | None = None
    pad_token: str | None = None
    eos_token: str | None = None

    def load(self) -> Tokenizer:
        tokenizer = self._pretrained() if self.pattern is None else self._from_ranks(self.pattern)
        for role, token in (("pad_token", self.pad_token), ("eos_token", self.eos_token)):
            if token is not None:
                if token not in definition_of(tokenizer).vocabulary:
                    raise ArrowtokError(f"{role} {token!r} is not in the vocabulary.")
                setattr(tokenizer, role, token)
        return tokenizer

    def _pretrained(self) -> Tokenizer:
        if self.special_tokens is not None:
            raise ArrowtokError("special_tokens is for a tiktoken rank file, and needs pattern.")
        return Tokenizer.from_pretrained(
            self.name,
            revision=self.revision,
            subfolder=self.subfolder or "",
            add_prefix_space=self.add_prefix_space,
        )

    def _from_ranks(self, pattern: str) -> Tokenizer:
        if self.revision or self.subfolder or self.add_prefix_space is not None:
            raise ArrowtokError("A rank file takes no revision, subfolder or add_prefix_space.")
        return Tokenizer.from_tiktoken(
            self.name, pattern=pattern, special_tokens=self.special_tokens
        )


@dataclass(frozen=True)
class Family:
    """A tokenizer to build with the function `name` of `arrowtok.families`."""

    name: str
    options: Json

    def __post_init__(self) -> None:
        check_value("family", self.name, str)
        if self.name not in families.__all__:
            advice = did_you_mean(self.name, families.__all__)
            raise ArrowtokError(f"There is no family {self.name!r}. {advice}")
        check_call(self.name, getattr(families, self.name), self.options)

    def load(self) -> Tokenizer:
        tokenizer: Tokenizer = getattr(families, self.name)(**self.options)
        return tokenizer


@settings
class Trained:
    """A tokenizer to train on the job's inputs, with the standard pipeline for its model."""

    _: KW_ONLY
    train: ModelName
    vocab_size: int
    save_to: str
    column: str = "text"

    def __post_init__(self) -> None:
        check_at_least("vocab_size", self.vocab_size, 1)
        if not self.save_to or "://" in self.save_to or Path(self.save_to).is_file():
            raise ArrowtokError(f"save_to must be a local folder, not {self.save_to!r}.")

    def load(self) -> Tokenizer:
        """The untrained tokenizer, which is enough to check the steps against."""
        return tokenizer_from(untrained(self.train))

    def learn(self, source: Source) -> Tokenizer:
        corpus, options = corpus_of(source, self.column), TrainOptions(vocab_size=self.vocab_size)
        return tokenizer_from(train(untrained(self.train), corpus, None, options))


def read_tokenizer(table: Json) -> Named | Family | Trained:
    """Check a `[tokenizer]` table. Its keys say which of the three kinds it is."""
    if "family" in table:
        options = dict(table)
        return Family(options.pop("family"), options)
    if "train" in table:
        check_call("It", Trained, table)
        return Trained(**table)
    refuse_unknown("It", table, [*inspect.signature(Named).parameters, *OTHER_KEYS])
    if "name" not in table:
        raise ArrowtokError("It needs one of the keys name, family and train.")
    return Named(**table)


def check_call(owner: str, function: Any, keywords: Json, *arguments: object) -> None:
    """Refuse keys that `function` does not take, and name any that it needs."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some compiled functions do not say what they take.
        return
    if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        refuse_unknown(owner, keywords, list(signature.parameters)[len(arguments) :])
    for name, parameter in list(signature.parameters.items())[len(arguments) :]:
        named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if named and parameter.default is parameter.empty and name not in keywords:
            raise ArrowtokError(f"{owner} needs the key {name}.")
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise ArrowtokError(f"{owner} cannot be called: {error}.") from None
