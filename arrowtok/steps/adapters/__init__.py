"""Other libraries' kinds of batch, to Arrow and back."""
