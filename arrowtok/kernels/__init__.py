"""Numba loops over flat buffers. They know no tokenizer, and their callers own all memory.

Common words: a *piece* is a range `data[starts[i]:ends[i]]` of UTF-8 text; *bounds* are Arrow-style
offsets, one more than there are items; a *place* is an index within a word or an array; *scratch*
is working memory that the caller allocates and does not read.
"""
