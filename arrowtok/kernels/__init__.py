"""Numba loops over flat buffers. They know no tokenizer, and their callers own all memory."""
