"""What every kernel stands on: compiling, the disk cache, array types and machine operations."""
