"""Libraries encoding batches of text, each by its fastest call."""

import os
import sys
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.harness import FLOOR, Contender
from benchmarks.inputs import batches, split_rows

# Encoded before the clock starts, since some libraries finish loading on first use.
FIRST_TEXT = "Één word, 2 words."


@dataclass
class Encoder(Contender):
    tokenizer: str
    file: str
    batch_rows: int | None = None
    # Not every peer can apply one, so none does.
    template: dict = field(default_factory=lambda: {"add_special_tokens": False})

    def prepare(self):
        self.batches = [self.convert(batch) for batch in batches(self.file, self.batch_rows)]

    def convert(self, texts):
        return texts.to_pylist()

    def fresh(self):
        self.encode = None  # Frees the last one first.
        self.encode = self.load()
        self.encode([FIRST_TEXT])

    def run(self):
        return map(self.encode, self.batches)


class Arrowtok(Encoder):
    name = "arrowtok"

    def convert(self, texts):
        return texts

    def load(self):
        import arrowtok

        tok = arrowtok.Tokenizer.from_file(self.tokenizer)
        return partial(tok.encode_batch, truncation=False, padding=False, **self.template)

    def rows(self, batch):
        return split_rows(batch["input_ids"])


class ArrowtokOnOneCore(Arrowtok):
    name, cores = "arrowtok on one core", 1


@dataclass
class Floor(Contender):
    """One thread copies each batch, and the result that `ours` made of it beforehand."""

    ours: Encoder
    name = FLOOR

    def prepare(self):
        self.ours.prepare()
        self.ours.fresh()
        self.results = list(self.ours.run())

    def run(self):
        for batch, result in zip(self.ours.batches, self.results, strict=True):
            pa.concat_arrays([batch])
            yield (pa.concat_arrays if isinstance(result, pa.Array) else pa.concat_batches)(
                [result]
            )

    def rows(self, result):
        return self.ours.rows(result)


class Gigatoken(Encoder):
    name = "gigatoken"

    def convert(self, texts):
        import awkward

        return awkward.from_arrow(texts)

    def load(self):
        import gigatoken

        is_model = self.tokenizer.endswith(".model")
        load = gigatoken.Tokenizer.from_sentencepiece if is_model else gigatoken.Tokenizer
        return load(self.tokenizer).encode_batch

    def rows(self, result):
        import awkward

        return np.split(np.asarray(awkward.flatten(result)), np.cumsum(awkward.num(result))[:-1])


class Nanotoken(Encoder):
    name = "nanotoken"

    def load(self):
        import nanotoken

        return partial(nanotoken.Tokenizer(self.tokenizer).encode_batch, **self.template)

    def rows(self, result):
        return np.split(result.ids, result.offsets[1:-1].astype(np.int64))


class Tokie(Encoder):
    name = "tokie"

    def load(self):
        import tokie

        return partial(tokie.Tokenizer.from_json(self.tokenizer).encode_batch_flat, **self.template)

    def rows(self, result):
        return np.split(result[0], result[1].astype(np.int64).cumsum()[:-1])


class Sentencepiece(Encoder):
    name, is_slow = "sentencepiece", True

    def load(self):
        import sentencepiece

        processor, threads = sentencepiece.SentencePieceProcessor(self.tokenizer), _cores()
        return lambda texts: processor.encode(texts, out_type="numpy", num_threads=threads)


class Tokenizers(Encoder):
    name, is_slow = "tokenizers 0.23", True

    def tokenizers(self):
        import tokenizers

        tok = tokenizers.Tokenizer.from_file(self.tokenizer)
        tok.no_padding()
        tok.no_truncation()
        return tok

    def load(self):
        return partial(self.tokenizers().encode_batch_fast, **self.template)

    def rows(self, encodings):
        return (each.ids for each in encodings)


class TokenizersOne(Tokenizers):
    """Found in the folder that TOKENIZERS_1 names, since it cannot be installed beside 0.23."""

    name, is_slow = "tokenizers 1.0", False

    def prepare(self):
        sys.path.insert(0, os.environ["TOKENIZERS_1"])
        super().prepare()

    def load(self):
        import tokenizers

        return partial(
            tokenizers.Tokenizer.from_file(self.tokenizer).compile().encode_batch, **self.template
        )


class ArrowtokOffsets(Arrowtok):
    def load(self):
        import arrowtok

        tok = arrowtok.Tokenizer.from_file(self.tokenizer)
        return lambda texts: tok.encode_batch(texts, return_offsets_mapping=True)

    def rows(self, batch):
        return split_rows(batch["offset_mapping"])


class TokenizersOffsets(Tokenizers):
    def load(self):
        return self.tokenizers().encode_batch

    def rows(self, encodings):
        return (each.offsets for each in encodings)


class ArrowtokDecoding(Encoder):
    name = "arrowtok"

    def prepare(self):
        import arrowtok

        tok = arrowtok.Tokenizer.from_file(self.tokenizer)
        self.batches = [self.convert(tok.encode_batch(b)["input_ids"]) for b in batches(self.file)]

    def convert(self, ids):
        return ids

    def fresh(self):
        self.encode = self.load()
        self.encode([[0]])

    def load(self):
        import arrowtok

        return arrowtok.Tokenizer.from_file(self.tokenizer).decode_batch

    def rows(self, texts):
        return texts.to_pylist()


class TokenizersDecoding(ArrowtokDecoding):
    name, is_slow = Tokenizers.name, True

    def convert(self, ids):
        return ids.to_pylist()

    def load(self):
        tok = Tokenizers.tokenizers(self)
        return lambda ids: tok.decode_batch(ids, skip_special_tokens=False)

    def rows(self, texts):
        return texts


class ArrowtokSpeechT5(Arrowtok):
    def load(self):
        from arrowtok import families

        return families.speecht5(self.tokenizer, normalize=True).encode_batch


class TransformersSpeechT5(Encoder):
    name, is_slow = "transformers", True

    def load(self):
        from transformers import SpeechT5Tokenizer

        tok = SpeechT5Tokenizer(self.tokenizer, normalize=True)

        def encode(text):
            try:
                return tok(text)["input_ids"]
            except (ValueError, IndexError):  # Its number normalizer fails on some rows.
                return []

        return lambda texts: list(map(encode, texts))


class ArrowtokErnieM(Arrowtok):
    """The vocabulary is beside the model."""

    def load(self):
        from arrowtok import families

        vocabulary = self.tokenizer.removesuffix(".model") + ".vocab.txt"
        return families.ernie_m(vocabulary, self.tokenizer, unk_token="<unk>").encode_batch


def _cores():
    return len(os.sched_getaffinity(0))
