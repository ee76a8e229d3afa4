"""Trainer, TRL and pipelines take an accelerated tokenizer for their own."""

import math

import datasets
import pytest
import transformers

from tests.integrations.transformers.common import fresh_pair
from tests.jobs.folders import reviews

pytestmark = pytest.mark.slow

TEXTS = reviews()["text"].to_pylist()[:64]
CHATS = [[{"role": "user", "content": t[:20]}, {"role": "assistant", "content": t}] for t in TEXTS]


@pytest.fixture
def settings(tmp_path, monkeypatch):
    for name in ("torch", "accelerate"):
        pytest.importorskip(name)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    quiet = {"report_to": [], "save_strategy": "no", "disable_tqdm": True}
    return {"output_dir": str(tmp_path), "max_steps": 2, "use_cpu": True, "bf16": False, **quiet}


def tiny(tok):
    transformers.set_seed(0)
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 256, "vocab_size": len(tok)}
    ids = {"bos_token_id": 0, "eos_token_id": tok.eos_token_id, "pad_token_id": tok.pad_token_id}
    return transformers.GPT2Config(**sizes, **ids)


def assert_both_train_alike(make_trainer):
    ours, theirs = (make_trainer(tok).train() for tok in fresh_pair("bpe"))
    assert ours.global_step == 2 and math.isfinite(ours.training_loss)
    assert ours.training_loss == pytest.approx(theirs.training_loss)


def test_trainer_pads_with_no_collator(settings):
    def make(tok):
        dataset = datasets.Dataset(reviews()[:64]).map(lambda b: tok(b["text"]), batched=True)
        model = transformers.GPT2ForSequenceClassification(tiny(tok))
        arguments = transformers.TrainingArguments(**settings)
        return transformers.Trainer(model, arguments, train_dataset=dataset, processing_class=tok)

    assert_both_train_alike(make)


@pytest.mark.parametrize("rows", [{"text": TEXTS}, {"messages": CHATS}], ids=["text", "chat"])
def test_sft_trainer(settings, rows):
    trl = pytest.importorskip("trl")

    def make(tok):
        model, dataset = transformers.GPT2LMHeadModel(tiny(tok)), datasets.Dataset.from_dict(rows)
        arguments = trl.SFTConfig(**settings)
        return trl.SFTTrainer(model, arguments, train_dataset=dataset, processing_class=tok)

    assert_both_train_alike(make)


def test_dpo_trainer(settings):
    trl = pytest.importorskip("trl")
    rows = {"prompt": ["Review: "] * len(TEXTS), "chosen": TEXTS, "rejected": TEXTS[::-1]}

    def make(tok):
        model, reference = (transformers.GPT2LMHeadModel(tiny(tok)) for _ in range(2))
        given = {"train_dataset": datasets.Dataset.from_dict(rows), "processing_class": tok}
        return trl.DPOTrainer(model, reference, trl.DPOConfig(**settings), **given)

    assert_both_train_alike(make)


def test_a_pipeline(settings):
    def classified(tok):
        model = transformers.GPT2ForSequenceClassification(tiny(tok)).eval()
        return transformers.pipeline("text-classification", model=model, tokenizer=tok)(TEXTS[:3])

    ours, theirs = map(classified, fresh_pair("bpe"))
    assert ours == theirs
