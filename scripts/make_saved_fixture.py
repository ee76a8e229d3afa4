"""Write fixtures/saved-v1, which uses every part of version 1 of the saved format.

The stored folder is what later releases must still open, so a new version gets a new folder.
"""

from pathlib import Path

from arrowtok import AddedToken, Tokenizer, models, normalizers

FOLDER = Path(__file__).parent.parent / "fixtures" / "saved-v1"


def main() -> None:
    model = models.BPE({"a": 0, "b": 1, " ": 2, "ab": 3, " ab": 4}, [("a", "b"), (" ", "ab")])
    tok = Tokenizer(model, normalizer=normalizers.Lowercase())
    # An id after a gap, as rank files have, and an ordinary token in a role: tokenizer.json and
    # tokenizer_config.json can hold neither as it is.
    tok._change(added_tokens={10: AddedToken("<|end|>", special=True)})
    tok.eos_token, tok.pad_token = "<|end|>", " "
    tok.padding_side, tok.model_max_length = "left", 32
    tok.chat_template = "{% for message in messages %}{{ message.content + eos_token }}{% endfor %}"
    tok.save_pretrained(FOLDER)


if __name__ == "__main__":
    main()
