"""The character vocabulary of wav2vec2 and other CTC speech models, as transformers runs it."""

from arrowtok import decoders, models, pre_tokenizers
from arrowtok.core.added_token import AddedToken
from arrowtok.core.checks import require_one_character
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.regex import Regex
from arrowtok.errors import ArrowtokError, did_you_mean
from arrowtok.loaders.added_tokens import with_tokens
from arrowtok.loaders.class_defaults import ClassDefaults
from arrowtok.loaders.config import configured, named_roles

# By `TokenizerFolder.tokenizer_class`: the class, and the model types that use it.
KINDS = (
    *("wav2vec2ctc", "wav2vec2", "wav2vec2bert", "wav2vec2conformer"),
    *("data2vecaudio", "hubert", "unispeech", "unispeechsat"),
)
_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}


def define(vocabulary: Json, config: Json) -> Definition:
    """The definition for a parsed vocab.json. `config` is as in tokenizer_config.json."""
    if config.get("do_lower_case"):
        raise ArrowtokError("do_lower_case, by which this class uppercases text, is not supported.")
    vocabulary = _of_language(vocabulary, config.get("target_lang"))
    config = {**_ROLES, "word_delimiter_token": "|", **config}
    roles = named_roles(config)
    delimiter = roles["word_delimiter_token"]
    require_one_character("word_delimiter_token", delimiter)
    if delimiter not in vocabulary:
        raise ArrowtokError(f"Its word_delimiter_token {delimiter!r} is not in vocab.json.")
    spaces = pre_tokenizers.Metaspace(replacement=delimiter, prepend_scheme="never", split=False)
    characters = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    pipeline = Definition(
        model=models.WordLevel(vocabulary, unk_token=roles["unk_token"]),
        pre_tokenizer=pre_tokenizers.Sequence([spaces, characters]),
        decoder=_decoder(roles["pad_token"], delimiter, config),
        odd_token_to_first=True,
    )
    flags = {"lstrip": True, "rstrip": True, "normalized": False}
    long = (token for token in vocabulary if len(token) > 1)
    tokens = [AddedToken(token, special=token in roles.values(), **flags) for token in long]
    # The delimiter is not special, so that decoding keeps it when it skips those.
    tokens.append(AddedToken(delimiter, normalized=False))
    return configured(with_tokens(pipeline, tokens), config, ClassDefaults())


def _of_language(vocabulary: Json, language: str | None) -> Json:
    """The vocabulary itself, or the chosen one of a file that has one for each language."""
    languages = [key for key, value in vocabulary.items() if isinstance(value, dict)]
    if language is None and not languages:
        return vocabulary
    if language not in languages:
        advice = did_you_mean(str(language), languages)
        raise ArrowtokError(f"Its vocab.json has nothing for target_lang={language!r}. {advice}")
    return dict(vocabulary[language])


def _decoder(blank: str, delimiter: str, config: Json) -> decoders.Sequence:
    space = config.get("replace_word_delimiter_char", " ")
    steps = [
        decoders.CTC(pad_token=blank, word_delimiter_token=delimiter, cleanup=False),
        decoders.Replace(Regex(rf"\A\x{{{ord(delimiter):x}}}\z"), space),
        decoders.Fuse(),
        decoders.Replace(Regex(r"\A\s+|\s+\z"), ""),
    ]
    return decoders.Sequence(steps)
