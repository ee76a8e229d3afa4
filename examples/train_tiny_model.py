"""Train a tiny, randomly initialised model for a few steps on what a recipe wrote.

    pip install torch accelerate transformers
    arrowtok run recipes/chat.toml
    python examples/train_tiny_model.py chat

The other choices are pretraining and summarization.
"""

import argparse
import tempfile
from pathlib import Path

import transformers
from datasets import load_dataset

import arrowtok

ROOT = Path(__file__).parent.parent
TOKENIZERS = {
    "pretraining": ROOT / "fixtures/bpe",
    "chat": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "summarization": "google-t5/t5-small",
}


def tiny_model(recipe, tokenizer):
    shared = {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id}
    if recipe == "summarization":
        sizes = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
        start = {"decoder_start_token_id": tokenizer.pad_token_id}
        config = transformers.T5Config(**shared, **sizes, **start)
        return transformers.T5ForConditionalGeneration(config)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    # With a cache, transformers does not look for packed documents in position_ids.
    config = transformers.LlamaConfig(**shared, **sizes, num_hidden_layers=1, use_cache=False)
    return transformers.LlamaForCausalLM(config)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe", choices=TOKENIZERS)
    recipe = parser.parse_args().recipe

    transformers.set_seed(0)
    dataset = load_dataset(str(ROOT / "recipes/out" / recipe), split="train")
    tokenizer = arrowtok.Tokenizer.from_pretrained(TOKENIZERS[recipe]).to_transformers()
    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            max_steps=8,
            per_device_train_batch_size=2,
            learning_rate=1e-2,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            use_cpu=True,
        )
        trainer = transformers.Trainer(
            tiny_model(recipe, tokenizer),
            arguments,
            train_dataset=dataset,
            processing_class=tokenizer,
            data_collator=transformers.default_data_collator,  # The rows have one length already.
        )
        trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    print(f"The loss went from {losses[0]:.2f} to {losses[-1]:.2f} in {len(losses)} steps.")


if __name__ == "__main__":
    main()
