"""Kernels over whole rows of a batch: gathering, padding, labelling and packing."""
