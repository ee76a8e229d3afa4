"""Kernels that find words in a vocabulary, and the buffer that models write tokens to."""
