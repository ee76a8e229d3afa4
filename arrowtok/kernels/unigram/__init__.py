"""Kernels of tokenizer.json's Unigram model."""
