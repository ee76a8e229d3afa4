"""Kernels that follow the sentencepiece library, from its file format to its decoder."""
