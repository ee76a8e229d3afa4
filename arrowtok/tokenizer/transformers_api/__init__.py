"""The methods of `Tokenizer` that transformers' users know, over lists and tensors."""
