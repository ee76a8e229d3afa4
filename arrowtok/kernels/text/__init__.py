"""Kernels that read, check, rewrite and split UTF-8 text."""
