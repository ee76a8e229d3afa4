"""Common scripts' preprocessing gives equal datasets with only the import changed."""

from functools import cache, partial
from itertools import chain

import datasets
import pytest

from tests.integrations.transformers.common import EVERY_NAME, MODELS, engine_calls, pair
from tests.jobs.folders import reviews
from tests.support import corpus_sample

TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"


def language_model(tok, batch):
    return tok(batch["text"])


def blocks(tok, batch):
    flat = {name: list(chain(*rows)) for name, rows in tok(batch["text"]).items()}
    result = {
        name: [v[at : at + 32] for at in range(0, len(v) - 31, 32)] for name, v in flat.items()
    }
    return result | {"labels": result["input_ids"].copy()}


def masked_model(tok, batch):
    batch["text"] = [line for line in batch["text"] if line.strip()]
    options = {"padding": "max_length", "truncation": True, "max_length": 48}
    return tok(batch["text"], return_special_tokens_mask=True, **options)


def classification(tok, batch):
    result = tok(batch["short"], batch["text"], padding=False, max_length=64, truncation=True)
    result["label"] = [1 - label for label in batch["label"]]
    return result


def word_labels(tok, batch):
    result = tok(batch["words"], truncation=True, max_length=32, is_split_into_words=True)
    labels = []
    for row, words in enumerate(batch["words"]):
        ids = result.word_ids(batch_index=row)
        firsts = (
            id is not None and id != before for before, id in zip([None, *ids], ids, strict=False)
        )
        labels.append(
            [len(words[id]) if first else -100 for id, first in zip(ids, firsts, strict=True)]
        )
    result["labels"] = labels
    return result


def windows(tok, batch):
    options = {"truncation": "only_second", "max_length": 96, "stride": 8, "padding": "max_length"}
    asked = {"return_overflowing_tokens": True, "return_offsets_mapping": True}
    return tok(batch["short"], batch["text"], **options, **asked)


def question_answering(tok, batch):
    result = windows(tok, batch)
    samples, offsets = result.pop("overflow_to_sample_mapping"), result.pop("offset_mapping")
    result["start_positions"] = []
    for row, spans in enumerate(offsets):
        answer = len(batch["text"][samples[row]]) // 2
        inside = (at for at, text in enumerate(result.sequence_ids(row)) if text == 1)
        result["start_positions"].append(next((at for at in inside if spans[at][1] > answer), 0))
    return result


def answers_to_evaluate(tok, batch):
    result = windows(tok, batch)
    for row in range(len(result["input_ids"])):
        spans = zip(result["offset_mapping"][row], result.sequence_ids(row), strict=True)
        result["offset_mapping"][row] = [span if text == 1 else None for span, text in spans]
    return result


def multiple_choice(tok, batch):
    firsts = [text for text in batch["text"] for _ in range(4)]
    seconds = [f"{short} {choice}" for short in batch["short"] for choice in "abcd"]
    result = tok(firsts, seconds, truncation=True, max_length=48)
    return {
        name: [rows[at : at + 4] for at in range(0, len(rows), 4)] for name, rows in result.items()
    }


def sequence_to_sequence(tok, batch):
    options = {"padding": "max_length", "truncation": True}
    result = tok([f"summarize: {text}" for text in batch["text"]], max_length=64, **options)
    targets = tok(text_target=batch["short"], max_length=16, **options)["input_ids"]
    result["labels"] = [[-100 if id == tok.pad_token_id else id for id in row] for row in targets]
    return result


def translation(tok, batch):
    return tok(batch["text"], text_target=batch["short"], max_length=32, truncation=True)


def instructions(tok, batch):
    prompts = [f"### Instruction:\n{short}\n\n### Response:\n" for short in batch["short"]]
    result = tok([a + b for a, b in zip(prompts, batch["text"], strict=True)], return_length=True)
    result["labels"] = [row.copy() for row in result["input_ids"]]
    for row, prompt in enumerate(tok(prompts, add_special_tokens=False)["input_ids"]):
        result["input_ids"][row].append(tok.pad_token_id)
        result["labels"][row][: len(prompt)] = [-100] * len(prompt)
    return result


def chat(tok, batch):
    chats = [
        [{"role": "user", "content": short}, {"role": "assistant", "content": text}]
        for short, text in zip(batch["short"], batch["text"], strict=True)
    ]
    options = {"chat_template": tok.chat_template or TEMPLATE, "truncation": True, "max_length": 96}
    return tok.apply_chat_template(chats, return_dict=True, **options)


@cache
def rows(real):
    texts = reviews()["text"].to_pylist()[:80]
    if real:
        samples = (corpus_sample(name, 20) for name in ("english", "code", "multilingual", "short"))
        texts = [text[:900] for text in chain(*samples)]
    columns = {"text": texts, "short": [text[:20] for text in texts], "label": [0, 1] * 40}
    return datasets.Dataset.from_dict(columns | {"words": [text.split() for text in texts]})


@pytest.mark.parametrize(
    "function",
    [
        *(language_model, blocks, masked_model, classification, word_labels, windows),
        *(question_answering, answers_to_evaluate, multiple_choice, sequence_to_sequence),
        *(translation, instructions, chat),
    ],
)
@pytest.mark.parametrize("name", EVERY_NAME)
def test_equal_datasets(name, function):
    dataset = rows(real=name in MODELS)
    # Naming the fingerprint saves hashing the tokenizer.
    options = {
        "remove_columns": dataset.column_names,
        "batch_size": 40,
        "new_fingerprint": "unused",
    }
    tokenizers = pair(name, add_prefix_space=True) if function is word_labels else pair(name)
    with engine_calls() as calls:
        ours, theirs = (
            dataset.map(partial(function, t), batched=True, **options) for t in tokenizers
        )
    assert calls
    assert ours.features == theirs.features and ours.column_names == theirs.column_names
    assert ours.to_dict() == theirs.to_dict()
