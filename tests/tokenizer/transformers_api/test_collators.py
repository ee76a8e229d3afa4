import copy
import itertools

import numpy as np
import pytest
import transformers

from arrowtok import ArrowtokError
from tests.tokenizer.common import TEXTS, ours, theirs

NAME = "wordpiece"


def rows(**options):
    return [dict(theirs(NAME)(text, return_token_type_ids=True, **options)) for text in TEXTS]


def described(batch):
    return {
        name: (type(value), value.dtype, value.tolist()) if hasattr(value, "dtype") else value
        for name, value in batch.items()
    }


def test_pad_as_transformers_does():
    listed = rows(return_special_tokens_mask=True)
    forms = [
        listed,
        listed[0],
        {"input_ids": [row["input_ids"] for row in listed], "label": [0.5] * len(listed)},
    ]
    paddings = [(True, None), (False, None), ("max_length", 20), ("max_length", None)]
    for form, (padding, limit), multiple, side in itertools.product(
        forms, paddings, [None, 8], [None, "left"]
    ):
        arguments = padding, limit, multiple, side
        assert ours(NAME).pad(form, *arguments) == theirs(NAME).pad(copy.deepcopy(form), *arguments)


def test_arrays_in_give_arrays_out():
    arrays = [{name: np.array(row) for name, row in each.items()} for each in rows()]
    assert described(ours(NAME).pad(arrays)) == described(theirs(NAME).pad(arrays))


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"text": ["a"]}, "needs 'input_ids'"), ([{"input_ids": [1]}, {"ids": [1]}], "row 1 differs")],
)
def test_pad_refuses(given, cause):
    with pytest.raises(ArrowtokError, match=cause):
        ours(NAME).pad(given)


def labelled(label):
    return [row | {"labels": label(row["input_ids"])} for row in rows()]


@pytest.mark.parametrize("kind", ["np", pytest.param("pt", marks=pytest.mark.heavy("torch"))])
@pytest.mark.parametrize(
    ("collator", "options", "features"),
    [
        ("WithPadding", {"pad_to_multiple_of": 8}, lambda: labelled(len)),
        ("WithPadding", {}, lambda: labelled(lambda ids: len(ids) / 4)),
        ("ForTokenClassification", {}, lambda: labelled(lambda ids: [id % 3 for id in ids])),
        ("ForSeq2Seq", {}, lambda: labelled(lambda ids: ids[:3])),
        ("ForSeq2Seq", {"padding": transformers.utils.PaddingStrategy.LONGEST}, rows),
        ("ForLanguageModeling", {"mlm_probability": 0.5, "seed": 1}, rows),
        ("ForLanguageModeling", {"seed": 1}, lambda: rows(return_special_tokens_mask=True)),
        ("ForLanguageModeling", {"seed": 1}, lambda: [row["input_ids"] for row in rows()]),
        ("ForLanguageModeling", {"mlm": False}, rows),
    ],
)
def test_real_collators(kind, collator, options, features):
    make = getattr(transformers, f"DataCollator{collator}")
    got, expected = (
        make(tokenizer, return_tensors=kind, **options)(features())
        for tokenizer in (ours(NAME), theirs(NAME))
    )
    assert described(got) == described(expected)


@pytest.mark.heavy
def test_a_data_loader_with_a_worker():
    torch = pytest.importorskip("torch")
    collator = transformers.DataCollatorWithPadding(ours(NAME))
    (batch,) = torch.utils.data.DataLoader(rows(), batch_size=8, collate_fn=collator, num_workers=1)
    assert described(batch.to("cpu")) == described(theirs(NAME).pad(rows(), return_tensors="pt"))
