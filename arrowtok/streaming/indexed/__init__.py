"""Datasets with random access: `load`, `mix`, and the windows and batches of either."""
