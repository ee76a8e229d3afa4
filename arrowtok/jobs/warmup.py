"""Compiling the kernels ahead of time, by running each on a little text."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
import pyarrow as pa

from arrowtok import decoders, families, models, normalizers, pre_tokenizers, processors, trainers
from arrowtok.core.columns.hashes import value_hashes
from arrowtok.core.definition import Definition
from arrowtok.core.regex import Regex
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.jobs.running import run
from arrowtok.models.sentencepiece import file_of
from arrowtok.normalizers.sentencepiece import normalizer_of
from arrowtok.steps.chat import TokenizeChat
from arrowtok.steps.chunk import Chunk
from arrowtok.steps.completion import TokenizeCompletion
from arrowtok.steps.pack import Pack
from arrowtok.steps.tokenize import Tokenize
from arrowtok.streaming.indexed.dataset import load
from arrowtok.tokenizer import Tokenizer, definition_of, tokenizer_from
from arrowtok.trainers.presets import untrained

_TEXTS = ["A short  row, of 12 words: cafe\u0301, 中文 and $3.50.", "longer " * 30 + "x" * 300, ""]
_CHAT = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
_CHAT_TEMPLATE = "{% for message in messages %}:{{ message.content }}.{% endfor %}"
_EVERY_COLUMN = {name: True for name in vars(EncodeOptions()) if name.startswith("return_")}
# Enough words to make the span cache and the trainer's pair table grow, which has its own kernels.
_MANY_WORDS = 100_000


def exercise(tokenizer: Tokenizer) -> None:
    """Compile what one tokenizer needs: encode in every way, pack, and decode."""
    definition = definition_of(tokenizer)
    texts = [*_TEXTS, *(f"a {token} b" for token in list(definition.added_tokens.values())[:2])]
    cut: Any = {"max_length": 8, "padding": True, "pad_token": next(iter(definition.vocabulary))}
    tokenizer.encode(texts[0], truncation=False)
    tokenizer.encode_batch(texts, texts, **cut)
    tokenizer.encode_batch(texts, **cut | _EVERY_COLUMN)
    tokenizer.encode_batch(texts, **cut, return_offsets_mapping=True)
    tokenizer.encode_batch([_many_words()], **cut)
    tokenizer.encode_batch([_many_words()], truncation=False, padding=False)

    rows = pa.record_batch({"text": texts, "prompt": texts, "completion": texts})
    tokens = Tokenize(tokenizer, truncation=False, padding=False)(rows)
    tokenizer.decode_batch(tokens["input_ids"])
    tokenizer.decode_batch([[id] for id in list(definition.spellings)[:1000]])
    value_hashes(rows["text"])
    Pack(16, return_labels=True, return_position_ids=True)(tokens)
    labelled = TokenizeCompletion(tokenizer, truncation=False, padding=False)(rows[:2])
    Pack(16, strategy="best_fit", remainder="pad", pad_token_id=0)(labelled)


def exercise_everything() -> None:
    """Compile every kernel, with small tokenizers that are made here."""
    for tokenizer in (*_trained(), *_sentencepieces()):
        exercise(tokenizer)
    for component in (
        normalizers.EnglishNumbers(),
        normalizers.Replace(Regex(" {2,}"), " "),
        pre_tokenizers.FixedLength(),
        pre_tokenizers.Split(Regex(r"\s+"), "merged_with_next"),
    ):
        component(_TEXTS)
    Chunk(families.characters("ab"), max_length=32)({"text": _TEXTS})
    chats = pa.record_batch({"messages": [_CHAT] * 4})
    TokenizeChat(families.characters("ab:."), chat_template=_CHAT_TEMPLATE)(chats)
    ids = pa.table({"input_ids": [[1, 2, 3]] * 4})
    for dtype in ("uint16", "int32"):
        with TemporaryDirectory() as scratch:
            run(ids, scratch, [], format="megatron", dtype=dtype)
            load(scratch).windows(2).batches(2, rank=0, world_size=1)[0]


def _many_words() -> str:
    """A text of random words, each two Chinese characters, so it has many distinct pairs too."""
    codes = np.random.default_rng(0).integers(0x4E00, 0x5000, (_MANY_WORDS, 3), dtype="<u4")
    codes[:, -1] = ord(" ")
    return codes.tobytes().decode("utf-32-le")


def _trained() -> Iterator[Tokenizer]:
    """A small trained tokenizer for each kind of tokenizer.json model, and BPE with dropout."""
    trimming = processors.ByteLevel(trim_offsets=True)
    bpe = untrained("bpe")
    others = untrained("wordpiece"), untrained("unigram"), untrained("wordlevel")
    for definition in (replace(bpe, post_processor=trimming), *others, _llama()):
        start = tokenizer_from(definition)
        yield (trained := start.train(_TEXTS, vocab_size=600, show_progress=False))
    trained.train([_many_words()], vocab_size=1000, show_progress=False)
    yield Tokenizer(replace(cast(models.BPE, trained.model), dropout=0.1))


def _llama() -> Definition:
    """An untrained pipeline like Llama 2's, with byte fallback."""
    spaces = [normalizers.Strip(), normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    joining = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    return Definition(
        model=models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True),
        normalizer=normalizers.Sequence(spaces),
        decoder=decoders.Sequence([*joining, decoders.Strip(left=1)]),
    )


def _sentencepieces() -> Iterator[Tokenizer]:
    """Small SentencePiece tokenizers of each algorithm, and those that build on them."""
    for kind in ("bpe", "char", "unigram"):
        trainer = trainers.SentencePieceTrainer(
            model_type=kind, vocab_size=40, hard_vocab_limit=False, show_progress=False
        )
        yield (trained := Tokenizer(models.BPE()).train(_TEXTS, trainer))
        model = cast(models.SentencePiece, trained.model)
        if kind != "char":
            yield Tokenizer(replace(model, alpha=0.1), pre_tokenizer=trained.pre_tokenizer)
    yield _ernie_m(model)
    rules = normalizer_of(file_of(model))
    as_json = tokenizer_from(untrained("unigram"))
    as_json.normalizer = normalizers.Precompiled(rules.precompiled_charsmap)
    yield as_json.train(_TEXTS, vocab_size=600, show_progress=False)
    # No token joins a letter to punctuation, so this one is cached as drafts.
    vocab = [(token, -1.0) for token in ("<pad>", "</s>", "<unk>", "▁")]
    yield tokenizer_from(replace(untrained("unigram"), model=models.Unigram(vocab, unk_id=2)))


def _ernie_m(model: models.SentencePiece) -> Tokenizer:
    with TemporaryDirectory() as scratch:
        vocab_file, model_file = Path(scratch, "vocab.txt"), Path(scratch, "pieces.model")
        vocab_file.write_bytes(b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n")
        model_file.write_bytes(model.model_proto)
        return families.ernie_m(vocab_file, model_file)
