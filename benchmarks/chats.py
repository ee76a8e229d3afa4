"""Conversations in `dataset.map`: `TokenizeChat` against transformers' `apply_chat_template`."""

import random
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.inputs import text_column
from benchmarks.pipelines import ArrowtokMap, TransformersMap

CONVERSATIONS = 10_000
_SYSTEM = {"role": "system", "content": "You are a helpful assistant. Answer in plain words."}


def write_chats(file, destination):
    """Conversations of one to four exchanges, made of a file's paragraphs, as a Parquet file.

    A third have a system prompt, and one message in twenty ends in a newline. The column "text"
    has each conversation's own words, to count them.
    """
    draw = random.Random(0)
    rows = (text.as_py() for text in text_column(file))
    paragraphs = filter(None, (each.strip() for row in rows for each in row.split("\n\n")))

    def said(role, most):
        text = "\n\n".join(islice(paragraphs, draw.randint(1, most)))
        return {"role": role, "content": text + "\n" * (draw.random() < 0.05)}

    chats = []
    while len(chats) < CONVERSATIONS:
        chat = [_SYSTEM] * (draw.random() < 1 / 3)
        for _ in range(draw.choice([1, 1, 1, 2, 2, 3, 4])):
            chat += [said("user", 1), said("assistant", 6)]
        if not chat[-1]["content"].strip():
            break
        chats.append(chat)
    texts = ["".join(message["content"] for message in chat) for chat in chats]
    pq.write_table(pa.table({"messages": chats, "text": texts}), destination)
    return str(destination)


class ArrowtokChat(ArrowtokMap):
    def run(self):
        import arrowtok

        yield self.map(self.dataset, arrowtok.TokenizeChat(self.tok), "tokens")


class TransformersChat(TransformersMap):
    """It makes ids and a mask but no labels, for which most templates do not tell it enough."""

    def load(self):
        import transformers

        transformers.logging.set_verbosity_error()
        return transformers.PreTrainedTokenizerFast.from_pretrained(self.tokenizer)

    def run(self):
        tok = self.tok

        def tokenize(batch):
            return tok.apply_chat_template(batch["messages"], return_dict=True)

        yield self.map(self.dataset, tokenize, "tokens")
