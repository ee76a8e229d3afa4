"""Kernels that count what trainers learn from."""
