"""Small work that makes each kernel compile."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from arrowtok import decoders, models, normalizers, pre_tokenizers, processors, trainers
from arrowtok.components.definition import Definition
from arrowtok.layout.options import EncodeOptions
from arrowtok.steps.completion import TokenizeCompletion
from arrowtok.steps.pack import Pack
from arrowtok.steps.tokenize import Tokenize
from arrowtok.tokenizer import Tokenizer
from arrowtok.trainers.presets import untrained

_TEXTS = ["A short  row, of 12 words: cafe\u0301, 中文 and $3.50.", "longer " * 30 + "x" * 300, ""]
_EVERY_COLUMN = {name: True for name in vars(EncodeOptions()) if name.startswith("return_")}


def exercise(tokenizer: Tokenizer) -> None:
    """Encode in every way, pack, and decode."""
    definition = tokenizer._definition
    texts = [*_TEXTS, *(f"a {token} b" for token in list(definition.added_tokens.values())[:2])]
    rows = pa.record_batch({"text": texts, "prompt": texts, "completion": texts})
    cut = {"max_length": 8, "padding": True, "pad_token": next(iter(definition.vocabulary))}
    tokenizer.encode_batch(texts, texts, **cut)  # type: ignore[arg-type]
    tokenizer.encode_batch(texts, **cut, **_EVERY_COLUMN)  # type: ignore[arg-type]
    tokens = Tokenize(tokenizer, truncation=False, padding=False)(rows)
    tokenizer.decode_batch(tokens["input_ids"])
    Pack(16, return_labels=True, return_position_ids=True)(tokens)
    labelled = TokenizeCompletion(tokenizer, truncation=False, padding=False)(rows[:2])
    Pack(16, strategy="best_fit", remainder="pad")(labelled)


def one_of_each_kind() -> Iterator[Tokenizer]:
    """Between them, they use the components of the usual models."""
    bpe = untrained("bpe")
    roberta = replace(bpe, post_processor=processors.RobertaProcessing(("<s>", 0), ("</s>", 1)))
    for definition in (roberta, *map(untrained, ("wordpiece", "unigram", "wordlevel")), _llama()):
        yield Tokenizer._from_definition(definition).train(
            _TEXTS, vocab_size=600, show_progress=False
        )
    for kind in ("unigram", "bpe"):
        trainer = trainers.SentencePieceTrainer(model_type=kind, vocab_size=40, show_progress=False)
        trained = Tokenizer(models.BPE()).train(_TEXTS, trainer)
        yield trained
    trained.normalizer = normalizers.Sequence(
        [
            normalizers.EnglishNumbers(),
            normalizers.Precompiled(trained.normalizer.precompiled_charsmap),
        ]
    )
    yield trained


def _llama() -> Definition:
    spaces = [normalizers.Strip(), normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    steps = [
        decoders.Replace("▁", " "),
        decoders.ByteFallback(),
        decoders.Fuse(),
        decoders.Strip(left=1),
    ]
    return Definition(
        model=models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True),
        normalizer=normalizers.Sequence(spaces),
        pre_tokenizer=pre_tokenizers.Digits(),
        decoder=decoders.Sequence(steps),
    )
