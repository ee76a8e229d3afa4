"""Kernels that turn ids and tokens back into text."""
