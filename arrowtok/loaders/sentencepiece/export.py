"""A SentencePiece pipeline in the forms that tokenizers and transformers read."""

from dataclasses import asdict, replace

import numpy as np

from arrowtok import decoders, models, normalizers
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.regex import Regex
from arrowtok.core.roles import Decoder, Normalizer, is_random, vocabulary_of, wrap
from arrowtok.core.sentencepiece.model_file import WORD_MARKER, Algorithm, PieceType
from arrowtok.core.template import Slot, plain_template
from arrowtok.loaders.sentencepiece import covering_pre_tokenizer
from arrowtok.models.sentencepiece import file_of, merges_of
from arrowtok.pre_tokenizers.sentencepiece import SentencePieceStretches


def in_plain_components(definition: Definition) -> Definition:
    """`definition` in components that tokenizers has, if they give the same ids; else as it is.

    Only a BPE or character model without a charsmap qualifies. tokenizers applies a charsmap by
    graphemes, and adds Unigram's scores in more bits, and both change some ids.
    """
    model, pre_tokenizer = definition.model, definition.pre_tokenizer
    if not (isinstance(model, models.SentencePiece) and _normalizes_only_spaces(definition)):
        return definition
    assert isinstance(pre_tokenizer, SentencePieceStretches)
    if (plain_model := _as_bpe(model)) is None:
        return definition
    steps = [definition.normalizer] if definition.normalizer else []
    return replace(
        definition,
        model=plain_model,
        normalizer=normalizers.Sequence([*steps, *_space_normalizers(pre_tokenizer.normalizer)]),
        pre_tokenizer=None,
        decoder=_plain_decoder(definition.decoder),
    )


def model_files(definition: Definition) -> dict[str, bytes]:
    """The `.model` file to save, by name, if there is one."""
    model = definition.model
    if not isinstance(model, models.SentencePiece):
        return {}
    return {"spm_char.model" if _is_speecht5(definition) else "tokenizer.model": model.model_proto}


def class_config(definition: Definition) -> Json:
    """What tokenizer_config.json must say for a class of transformers to read `model_files`."""
    if not _is_speecht5(definition):
        return {}
    added = sorted(definition.added_tokens.items())
    return {
        "tokenizer_class": "SpeechT5Tokenizer",
        "normalize": definition.normalizer is not None,
        "added_tokens_decoder": {str(id): asdict(token) for id, token in added},
    }


def _is_speecht5(definition: Definition) -> bool:
    """Whether transformers' SpeechT5Tokenizer would give this definition's ids."""
    model, processor = definition.model, definition.post_processor
    if not isinstance(model, models.SentencePiece) or is_random(model) or processor is None:
        return False
    eos = definition.special_id("eos_token"), 0, definition.special_tokens.get("eos_token")
    return (
        definition.normalizer in (None, normalizers.EnglishNumbers())
        and definition.pre_tokenizer == covering_pre_tokenizer(model)
        and wrap(processor, plain_template(pair=True)) == (Slot(0, 0), Slot(1, 0), eos)
    )


def _normalizes_only_spaces(definition: Definition) -> bool:
    """Whether SentencePiece's normalization here is no more than `_space_normalizers`."""
    pre_tokenizer = definition.pre_tokenizer
    if not isinstance(pre_tokenizer, SentencePieceStretches):
        return False
    rules, added = pre_tokenizer.normalizer, definition.added_tokens.values()
    return not (
        rules.precompiled_charsmap
        or rules.user_defined_symbols
        or rules.treat_whitespace_as_suffix
        or not rules.escape_whitespaces
        or (added and pre_tokenizer.prefix == "first")
        or any(token.normalized for token in added)
    )


def _space_normalizers(rules: normalizers.SentencePiece) -> list[Normalizer]:
    """SentencePiece's handling of spaces, as normalizers that tokenizers has."""
    steps: list[Normalizer] = [normalizers.Replace(" ", WORD_MARKER)]
    if rules.add_dummy_prefix:
        steps.insert(0, normalizers.Prepend(WORD_MARKER))
    if not rules.remove_extra_whitespaces:
        return steps
    squeeze = normalizers.Replace(Regex(r"\A +"), ""), normalizers.Replace(Regex(" {2,}"), " ")
    return [*squeeze, *steps, normalizers.Replace(Regex(rf"{WORD_MARKER}+\z"), "")]


def _as_bpe(model: models.SentencePiece) -> models.BPE | None:
    """A `models.BPE` that gives the same ids, or None if there is none."""
    file = file_of(model)
    reserved = file.spellings(PieceType.UNKNOWN, PieceType.CONTROL)
    if (
        is_random(model)
        or file.algorithm not in (Algorithm.BPE, Algorithm.CHAR)
        or file.has_type(PieceType.USER_DEFINED, PieceType.UNUSED).any()
        or len(vocabulary_of(model)) < len(file.types)
        or any(len(piece) == 1 for piece in reserved)
    ):
        return None
    merges = [] if file.algorithm is Algorithm.CHAR else _listed_merges(model)
    if merges is None:
        return None
    options: Json = {"byte_fallback": file.byte_fallback, "fuse_unk": True}
    plain = models.BPE(
        vocabulary_of(model), merges, unk_token=file.special_tokens["unk_token"], **options
    )
    return plain if file.algorithm is Algorithm.CHAR or _agree_on_ties(model, plain) else None


def _listed_merges(model: models.SentencePiece) -> list[tuple[str, str]] | None:
    """The model's merges in order, or None if one involves something that is no token."""
    if not merges_of(model).all_are_tokens:
        return None
    pieces, merges = file_of(model).pieces.to_pylist(), merges_of(model).merges
    ranked = zip(merges.ranks.tolist(), *merges.symbols[:2].tolist(), strict=True)
    pairs = [(rank, pieces[left], pieces[right]) for rank, left, right in ranked]
    # On a tie the library merges the leftmost pair. In a run of spaces, that is the longest one.
    pairs.sort(key=lambda pair: (pair[0], -len(pair[1]), -len(pair[2])))
    return [(left, right) for _, left, right in pairs]


def _agree_on_ties(model: models.SentencePiece, plain: models.BPE) -> bool:
    """Whether `plain`, whose merges are ordered, is sure to break ties as `model` does.

    Llama's and Mistral's models have ties only among runs of spaces, which merge last and with
    nothing else, so trying every length settles it. Any other tie counts as a disagreement.
    """
    merges, file = merges_of(model).merges, file_of(model)
    made, firsts = np.unique(merges.symbols[2], return_index=True)
    ranks = merges.ranks[firsts]
    is_tied = np.bincount(ranks)[ranks] > 1
    if not is_tied.any():
        return True
    pieces = file.pieces.take(made).to_pylist()
    is_run = np.array([not piece.strip(WORD_MARKER) for piece in pieces])
    holds_run = np.array([WORD_MARKER * 2 in piece for piece in pieces])
    if not (np.array_equal(is_tied, is_run) and np.array_equal(is_run, holds_run)):
        return False
    if (ranks[is_run] < ranks.max()).any():
        return False
    runs = [WORD_MARKER * length for length in range(4 * max(map(len, pieces)))]
    return bool(model(runs).equals(plain(runs)))


def _plain_decoder(decoder: Decoder | None) -> Decoder | None:
    if not isinstance(decoder, decoders.SentencePiece) or decoder.denormalizer:
        return decoder
    steps: list[Decoder] = [decoders.Replace(WORD_MARKER, " ")]
    steps += [decoders.ByteFallback()] if decoder.byte_fallback else []
    trims = decoder.add_dummy_prefix or decoder.remove_extra_whitespaces
    return decoders.Sequence([*steps, decoders.Fuse(), decoders.Strip(left=int(trims))])
