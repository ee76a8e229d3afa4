"""Measurements against peers and oracles. docs/benchmarks.md says how to run them."""
