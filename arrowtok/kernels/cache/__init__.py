"""Kernels of the span cache: cutting text into spans, looking them up, and adding new ones."""
