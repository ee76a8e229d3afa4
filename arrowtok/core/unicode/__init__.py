"""Unicode tables, as the reference tokenizer has them. Scripts derive them from it."""
