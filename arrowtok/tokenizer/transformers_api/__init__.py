"""The part of `Tokenizer` that mirrors transformers' API, as one mixin for each subject."""
