"""Whole inputs through a list of steps: `run`, `map_dataset` and `stream`."""
