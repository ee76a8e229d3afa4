"""A user's own `tokenize_fn` in `dataset.map`, unchanged but for the tokenizer that it is given."""

from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name

from benchmarks.encoders import FIRST_TEXT
from benchmarks.harness import Contender
from benchmarks.inputs import split_rows, text_column
from benchmarks.pipelines import Mapped

SENTENCES = 20_000


def plain(tok, batch):
    return tok(batch["text"])


def padded(tok, batch):
    return tok(batch["text"], padding="max_length", max_length=128, truncation=True)


def copied_labels(tok, batch):
    result = tok(batch["text"])
    result["labels"] = result["input_ids"].copy()
    return result


def word_labels(tok, batch):
    result = tok(batch["words"], truncation=True, is_split_into_words=True)
    result["labels"] = []
    for row, tags in enumerate(batch["tags"]):
        labels, before = [], None
        for word in result.word_ids(row):
            labels.append(-100 if word is None or word == before else tags[word])
            before = word
        result["labels"].append(labels)
    return result


def question_answering(tok, batch):
    """Finds the tokens at which an answer starts and ends, in each window that holds it."""
    windows = {"truncation": "only_second", "max_length": 384, "stride": 128}
    asked = {"return_overflowing_tokens": True, "return_offsets_mapping": True}
    result = tok(batch["question"], batch["text"], padding="max_length", **windows, **asked)
    samples, offsets = result.pop("overflow_to_sample_mapping"), result.pop("offset_mapping")
    result["start_positions"], result["end_positions"] = [], []
    for row, spans in enumerate(offsets):
        start, texts = batch["answer_start"][samples[row]], result.sequence_ids(row)
        first, last = texts.index(1), len(texts) - 1
        while texts[last] != 1:
            last -= 1
        found = (result["input_ids"][row].index(tok.cls_token_id),) * 2
        if spans[first][0] <= start and start + 10 <= spans[last][1]:
            while first < last and spans[first + 1][0] <= start:
                first += 1
            while spans[last - 1][1] >= start + 10:
                last -= 1
            found = first, last
        result["start_positions"].append(found[0])
        result["end_positions"].append(found[1])
    return result


def _words(batch):
    words = [text.split() for text in batch["text"]]
    return {"words": words, "tags": [[len(word) % 9 for word in row] for row in words]}


def _questions(batch):
    return {
        "question": [f"What is said of {text[:30]}?" for text in batch["text"]],
        "answer_start": [len(text) // 2 for text in batch["text"]],
    }


# The columns that a function needs besides the text, and the share of the rows that it is given.
_INPUTS = {word_labels: (_words, 1), question_answering: (_questions, 8)}


class TransformersFunction(Mapped):
    title, is_slow = "transformers", True

    def prepare(self):
        super().prepare()
        if self.options["function"] in _INPUTS:
            more, share = _INPUTS[self.options["function"]]
            rows = self.dataset.select(range(len(self.dataset) // share))
            self.dataset = rows.map(more, batched=True)

    def load(self):
        import transformers

        transformers.logging.set_verbosity_error()
        tok = self.from_pretrained()
        tok([FIRST_TEXT] * 64)
        return tok

    def from_pretrained(self):
        import transformers

        return transformers.AutoTokenizer.from_pretrained(self.tokenizer)

    def run(self):
        yield self.map(self.dataset, partial(self.options["function"], self.tok), "tokens")

    def rows(self, dataset):
        last = dataset.data[dataset.column_names[-1]]
        return split_rows(last if "labels" in dataset.column_names else dataset.data["input_ids"])


class AutoFunction(TransformersFunction):
    title, is_slow = "arrowtok.AutoTokenizer", False

    def from_pretrained(self):
        import arrowtok
        from arrowtok.integrations.transformers import mirror

        mirror._kept.clear()  # Or this pass would find the last one's span cache.
        return arrowtok.AutoTokenizer.from_pretrained(self.tokenizer)


class TokenizerFunction(TransformersFunction):
    title, is_slow = "arrowtok.Tokenizer", False

    def from_pretrained(self):
        import arrowtok

        return arrowtok.Tokenizer.from_pretrained(self.tokenizer)


@dataclass
class Sentences(Contender):
    """One sentence a call, through the class `name`, such as "transformers.AutoTokenizer"."""

    tokenizer: str
    file: str
    name: str
    # Whether to call `encode`, and not the tokenizer itself.
    encodes: bool = False

    def prepare(self):
        self.texts = text_column(self.file)[:SENTENCES].to_pylist()

    def fresh(self):
        self.tok = resolve_name(self.name).from_pretrained(self.tokenizer)
        self.tok(FIRST_TEXT)

    def run(self):
        tok = self.tok
        yield [tok.encode(text) if self.encodes else tok(text)["input_ids"] for text in self.texts]
