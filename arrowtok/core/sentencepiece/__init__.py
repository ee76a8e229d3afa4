"""What SentencePiece's normalizer, model and decoder share: the `.model` file and its charsmap."""
