"""The definitions of named tokenizer families, from their own files."""
