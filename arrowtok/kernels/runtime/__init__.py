"""What all kernels use: decorators, the disk cache, array types and machine operations."""
