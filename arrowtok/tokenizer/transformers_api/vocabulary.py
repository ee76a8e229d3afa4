"""Looking tokens up, and adding more."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from numbers import Integral
from typing import Any, TypeAlias, overload

from arrowtok.core.added_token import AddedToken
from arrowtok.core.roles import size_of
from arrowtok.core.template import Slot, Special, Template
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.added_tokens import with_tokens
from arrowtok.loaders.config import EXTRAS, ROLES
from arrowtok.settings import check_value, refuse_unknown, strict_options
from arrowtok.tokenizer.transformers_api.holder import Holder
from arrowtok.tokenizer.transformers_api.roles import role_changes
from arrowtok.tokenizer.transformers_api.tensors import to_python

NewToken: TypeAlias = str | AddedToken


class Vocabulary(Holder):
    """The mixin for looking up and adding tokens."""

    __slots__ = ()

    def __len__(self) -> int:
        """The number of tokens, added ones included."""
        return len(self._definition.vocabulary)

    @property
    def vocab_size(self) -> int:
        """The number of tokens in the model, without added ones."""
        return size_of(self._definition.model)

    def get_vocab(self) -> dict[str, int]:
        """Return every token's id, added tokens included, in order of id.

        Example:
            >>> list(Tokenizer.from_pretrained("fixtures/wordpiece").get_vocab().items())[:2]
            [('[PAD]', 0), ('[UNK]', 1)]
        """
        return dict(sorted(self._definition.vocabulary.items(), key=lambda entry: entry[1]))

    @property
    def vocab(self) -> dict[str, int]:
        """Every token's id, as from `get_vocab`. Each use makes a new dict."""
        return self.get_vocab()

    def get_added_vocab(self) -> dict[str, int]:
        """Return each added token's id, in order of id.

        Example:
            >>> Tokenizer.from_pretrained("fixtures/wordpiece").get_added_vocab()
            {'[PAD]': 0, '[UNK]': 1, '[CLS]': 2, '[SEP]': 3, '[MASK]': 4}
        """
        return {token.content: id for id, token in self.added_tokens_decoder.items()}

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        """The added tokens, by id."""
        return dict(sorted(self._definition.added_tokens.items()))

    @property
    def special_tokens_map(self) -> dict[str, str]:
        """The special tokens by role, such as `{"pad_token": "[PAD]"}`."""
        named = self._definition.special_tokens
        return {role: named[role] for role in (*ROLES, *sorted(named)) if role in named}

    @property
    def all_special_tokens(self) -> list[str]:
        """The tokens that have a role, and then the other special added tokens."""
        added = [token.content for token in self.added_tokens_decoder.values() if token.special]
        return list(dict.fromkeys([*self.special_tokens_map.values(), *added]))

    @property
    def all_special_ids(self) -> list[int]:
        """The ids of `all_special_tokens`."""
        return [self._definition.vocabulary[token] for token in self.all_special_tokens]

    @overload
    def convert_tokens_to_ids(self, tokens: str) -> int | None: ...  # type: ignore[overload-overlap]
    @overload
    def convert_tokens_to_ids(self, tokens: Iterable[str]) -> list[int | None]: ...
    def convert_tokens_to_ids(self, tokens: str | Iterable[str]) -> Any:
        """Look up the id of a token, or of each in a list.

        Args:
            tokens: A string or several. One that the vocabulary lacks gets `unk_token_id`.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.convert_tokens_to_ids(["[CLS]", "no such token"])
            [2, 1]
        """
        vocabulary, unknown = self._definition.vocabulary, self._definition.special_id("unk_token")
        if isinstance(tokens, str):
            return vocabulary.get(tokens, unknown)
        return [vocabulary.get(token, unknown) for token in tokens]

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = ...) -> str | None: ...
    @overload
    def convert_ids_to_tokens(
        self, ids: Iterable[int], skip_special_tokens: bool = ...
    ) -> list[str | None]: ...
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """Look up the token of an id, or of each in a list.

        Args:
            ids: An id or several. One that no token has gets None.
            skip_special_tokens: Leave special tokens out of a list.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.convert_ids_to_tokens(tok.encode("It works."), skip_special_tokens=True)
            ['it', 'works', '.']
        """
        ids, spellings = to_python(ids), self._definition.spellings
        if isinstance(ids, Integral):
            return spellings.get(int(ids))
        skipped = set(self.all_special_ids if skip_special_tokens else ())
        return [spellings.get(id) for id in map(int, ids) if id not in skipped]

    @strict_options
    def add_tokens(
        self, new_tokens: NewToken | Iterable[NewToken], special_tokens: bool = False
    ) -> int:
        """Add tokens that are never split, and return by how much `len` grew.

        New tokens get the ids after the largest in use. One that the vocabulary has keeps its id.

        Args:
            new_tokens: A string or an `AddedToken`, or a list of them.
            special_tokens: Make them special, so that decoding can skip them.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
            >>> tok.add_tokens(["COVID-19"])
            1
            >>> tok.tokenize("COVID-19!")
            ['COVID-19', '!']
        """
        size, special = len(self), set(self.all_special_tokens)
        tokens = [_added_token(token, special_tokens) for token in _listed(new_tokens)]
        tokens = [replace(t, special=True) if t.content in special else t for t in tokens]
        self._change(added_tokens=with_tokens(self._definition, tokens).added_tokens)
        return len(self) - size

    @strict_options
    def add_special_tokens(self, special_tokens_dict: Mapping[str, Any]) -> int:
        """Add special tokens and give them roles, and return by how much `len` grew.

        Args:
            special_tokens_dict: Tokens by role, such as "pad_token". Those without a role go in a
                list under "additional_special_tokens".

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
            >>> tok.add_special_tokens({"mask_token": "<mask>"})
            1
            >>> tok.mask_token_id == len(tok) - 1
            True
        """
        check_value("special_tokens_dict", special_tokens_dict, Mapping)
        named = self._definition.special_tokens
        refuse_unknown("add_special_tokens", special_tokens_dict, {*ROLES, *EXTRAS, *named})
        tokens, roles = [], {}
        for key, value in special_tokens_dict.items():
            if key in EXTRAS:
                tokens += _listed(value)
            else:
                tokens.append(value)
                roles[key] = _added_token(value, special=True).content
        count = self.add_tokens(tokens, special_tokens=True)
        for role, spelling in roles.items():
            self._change(**role_changes(self._definition, role, spelling))
        return count

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        """Count the special tokens that the template puts in a row.

        Args:
            pair: Count for a pair of texts, not for one.

        Example:
            >>> Tokenizer.from_pretrained("fixtures/wordpiece").num_special_tokens_to_add(pair=True)
            3
        """
        return sum(isinstance(item, Special) for item in self._template(pair))

    def build_inputs_with_special_tokens(
        self, token_ids_0: Sequence[int], token_ids_1: Sequence[int] | None = None
    ) -> list[int]:
        """Put the template's special tokens around the ids of one text or of a pair.

        Args:
            token_ids_0, token_ids_1: The ids of the first text, and of the second if there is one.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.build_inputs_with_special_tokens([70, 71], [80])
            [2, 70, 71, 3, 80, 3]
        """
        texts = to_python(token_ids_0), to_python(token_ids_1)
        ids: list[int] = []
        for item in self._template(token_ids_1 is not None):
            ids += texts[item.sequence] if isinstance(item, Slot) else [item.id]
        return ids

    def get_special_tokens_mask(
        self,
        token_ids_0: Sequence[int],
        token_ids_1: Sequence[int] | None = None,
        already_has_special_tokens: bool = False,
    ) -> list[int]:
        """Return 1 for each special token in a row, and 0 for each other token.

        Args:
            token_ids_0, token_ids_1: The ids of the first text, and of the second if there is one.
                The mask is for the row that the template makes of them.
            already_has_special_tokens: Take `token_ids_0` as a finished row, and mark those of its
                ids that are in `all_special_ids`.

        Example:
            >>> Tokenizer.from_pretrained("fixtures/wordpiece").get_special_tokens_mask([70, 71])
            [1, 0, 0, 1]
        """
        if already_has_special_tokens:
            if token_ids_1 is not None:
                raise ArrowtokError("A row that already has special tokens takes no token_ids_1.")
            special = set(self.all_special_ids)
            return [int(int(id) in special) for id in to_python(token_ids_0)]
        lengths, mask = (len(token_ids_0), 0 if token_ids_1 is None else len(token_ids_1)), []
        for item in self._template(token_ids_1 is not None):
            mask += [0] * lengths[item.sequence] if isinstance(item, Slot) else [1]
        return mask

    def _template(self, pair: bool) -> Template:
        return self._encoder.layout(EncodeOptions(truncation=False), pair=pair).template


def _listed(tokens: Any) -> list[Any]:
    is_several = isinstance(tokens, Iterable) and not isinstance(tokens, str)
    return list(tokens) if is_several else [tokens]


def _added_token(token: Any, special: bool) -> AddedToken:
    """An `AddedToken` from a string, or from an AddedToken of arrowtok or of tokenizers."""
    if isinstance(token, str):
        return AddedToken(token, special=special)
    if not hasattr(token, "single_word"):
        raise ArrowtokError(f"A token must be a string or an AddedToken, not {token!r:.80}.")
    own = AddedToken(**{each.name: getattr(token, each.name) for each in fields(AddedToken)})
    return replace(own, special=True, normalized=False) if special and not own.special else own
