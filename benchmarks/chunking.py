"""Race Chunk against other text splitters, with the same tokenizer and limit.

python -m benchmarks.chunking --data DIR [CASE...]      the cases whose names start so, or all

Splitters cut in different places. So a row differs only if its chunks do not join to the document.
"""

import argparse
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.encoders import FIRST_TEXT
from benchmarks.harness import Contender, race
from benchmarks.inputs import batches, tokenizer_path
from benchmarks.speed import DISTILBERT, GPT2, Case, report

MAX_LENGTH = 256


@dataclass
class Splitter(Contender):
    tokenizer: str
    file: str
    # How many batches of 4 MB are split. The peers need minutes for a whole file.
    size: int

    def prepare(self):
        self.batches = [self.convert(batch) for batch in batches(self.file)[: self.size]]

    def convert(self, texts):
        return texts.to_pylist()

    def fresh(self):
        self.split = self.load()
        self.split(self.convert(pa.array([FIRST_TEXT * MAX_LENGTH] * 2)))

    def run(self):
        return map(self.split, self.batches)

    def rows(self, result):
        return map("".join, result)

    def reference(self):
        import tokenizers

        tok = tokenizers.Tokenizer.from_file(self.tokenizer)
        tok.no_truncation()
        tok.no_padding()
        return tok


class Arrowtok(Splitter):
    name = "arrowtok"

    def convert(self, texts):
        return pa.record_batch({"row": pa.array(range(len(texts))), "text": texts})

    def load(self):
        import arrowtok

        tok = arrowtok.Tokenizer.from_file(self.tokenizer)
        return arrowtok.Chunk(tok, max_length=MAX_LENGTH, add_special_tokens=False)

    def rows(self, batch):
        documents = groupby(batch.to_pylist(), lambda chunk: chunk["row"])
        return ("".join(chunk["text"] for chunk in chunks) for _, chunks in documents)


class SemanticTextSplitter(Splitter):
    name, is_slow = "semantic-text-splitter", True

    def load(self):
        from semantic_text_splitter import TextSplitter

        description = self.reference().to_str()
        splitter = TextSplitter.from_huggingface_tokenizer_str(description, MAX_LENGTH, trim=False)
        return splitter.chunk_all


class Chonkie(Splitter):
    name, is_slow = "chonkie", True

    def load(self):
        from chonkie import RecursiveChunker

        chunker = RecursiveChunker(self.reference(), chunk_size=MAX_LENGTH)
        return lambda texts: chunker.chunk_batch(texts, show_progress=False)

    def rows(self, result):
        return ("".join(chunk.text for chunk in chunks) for chunks in result)


def cases(corpus, size):
    for title, name in (("gpt2", GPT2), ("distilbert", DISTILBERT)):
        for text in ("english", "code", "multilingual"):
            job = tokenizer_path(name), str(corpus / f"{text}.parquet"), size
            kinds = (Arrowtok, SemanticTextSplitter, Chonkie)
            yield Case(f"{title}/{text}", [kind(*job) for kind in kinds])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument("--data", type=Path, required=True, help="a folder with corpus/")
    parser.add_argument("--batches", type=int, default=4, help="how many of 4 MB to split")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="time the peers only once")
    arguments = parser.parse_args()
    for case in cases(arguments.data / "corpus", arguments.batches):
        if case.name.startswith(tuple(arguments.cases) or ""):
            outcomes = race(case.contenders, case.cores, arguments.repeats, arguments.quick)
            texts = pa.chunked_array(batches(case.contenders[0].file)[: arguments.batches])
            report(case, outcomes, pc.sum(pc.binary_length(texts)).as_py() / 1e6)


if __name__ == "__main__":
    main()
