"""A definition as the tokenizer.json that tokenizers reads with the same ids, if there is one."""

from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.roles import size_of, vocabulary_of
from arrowtok.errors import ArrowtokError
from arrowtok.loaders import tokenizer_json
from arrowtok.loaders.added_tokens import added_spellings, number_tokens
from arrowtok.loaders.sentencepiece.export import in_plain_components

# The component types that tokenizers knows, with their keys: it would silently skip any other key.
_KNOWN_KEYS = {
    "BertNormalizer": "clean_text handle_chinese_chars strip_accents lowercase",
    "BertProcessing": "sep cls",
    "BPE": "dropout unk_token continuing_subword_prefix end_of_word_suffix fuse_unk "
    "byte_fallback ignore_merges vocab merges",
    "BPEDecoder": "suffix",
    "ByteLevel": "add_prefix_space trim_offsets use_regex",
    "CharDelimiterSplit": "delimiter",
    "CTC": "pad_token word_delimiter_token cleanup",
    "Digits": "individual_digits",
    "FixedLength": "length",
    "Metaspace": "replacement prepend_scheme split",
    "Precompiled": "precompiled_charsmap",
    "Prepend": "prepend",
    "Punctuation": "behavior",
    "Replace": "pattern content",
    "RobertaProcessing": "sep cls trim_offsets add_prefix_space",
    "Split": "pattern behavior invert",
    "Strip": "strip_left strip_right content start stop",
    "TemplateProcessing": "single pair special_tokens",
    "Unigram": "unk_id vocab byte_fallback",
    "WordLevel": "vocab unk_token",
    "WordPiece": "unk_token continuing_subword_prefix max_input_chars_per_word vocab "
    "prefix cleanup",
    **dict.fromkeys(("NFC", "NFD", "NFKC", "NFKD", "Nmt", "Lowercase", "StripAccents"), ""),
    **dict.fromkeys(("BertPreTokenizer", "UnicodeScripts", "Whitespace", "WhitespaceSplit"), ""),
    **dict.fromkeys(("ByteFallback", "Fuse"), ""),
}


class Inexpressible(ArrowtokError):
    """The tokenizer has something that tokenizers' format cannot express."""

    def __init__(self, what: str) -> None:
        super().__init__(f"tokenizers and transformers have no equivalent of {what}.")


def export(definition: Definition) -> Json:
    """The tokenizer.json for `definition`. Raises `Inexpressible` if it would give other ids."""
    description = tokenizer_json.to_json(in_plain_components(definition))
    description["model"].pop("seed", None)  # Dropout stays random there, only not repeatable.
    description["model"].pop("exact_scores", None)  # tokenizers loses them in its own files too.
    for role in ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder"):
        for member in tokenizer_json.members(description[role]):
            _require_known(member)
    _pin_added_ids(definition, description["model"])
    return description


def portable_roles(definition: Definition) -> dict[str, str]:
    """The roles that are safe to tell transformers: those whose token is an added token.

    It makes an added token of any role's spelling, which would change ids for the others.
    """
    added = added_spellings(definition)
    return {role: token for role, token in definition.special_tokens.items() if token in added}


def _require_known(component: Json) -> None:
    kind = component["type"]
    if kind not in _KNOWN_KEYS:
        raise Inexpressible(kind)
    for key in component.keys() - {"type", *_KNOWN_KEYS[kind].split()}:
        raise Inexpressible(f"{kind}'s {key}")


def _pin_added_ids(definition: Definition, model: Json) -> None:
    """Put the added tokens in `model`'s vocabulary, if tokenizers would give them other ids.

    It numbers added tokens from the model's size, unless the model has them.
    """
    vocabulary = vocabulary_of(definition.model)
    added = dict(sorted(definition.added_tokens.items()))
    if number_tokens(added.values(), vocabulary, size_of(definition.model)) == added:
        return
    ids = {token.content: id for id, token in added.items()}
    moved = any(vocabulary.get(content, id) != id for content, id in ids.items())
    if moved or not isinstance(model["vocab"], dict):
        raise Inexpressible("the ids of these added tokens")
    model["vocab"] = model["vocab"] | ids
