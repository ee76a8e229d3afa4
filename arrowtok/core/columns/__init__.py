"""Arrow columns as the flat buffers that kernels take, and back."""
