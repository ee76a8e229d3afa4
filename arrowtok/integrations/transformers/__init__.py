"""transformers' own tokenizers, with their batches encoded and decoded by our engine.

Only the modules below import transformers, and they are imported on first use.
"""

from importlib.util import find_spec
from typing import Any, TypeVar

from arrowtok.errors import ArrowtokError

Tokenizer = TypeVar("Tokenizer")


class AutoTokenizer:
    """transformers' `AutoTokenizer`, for tokenizers that are fast on batches.

    Example:
        >>> tok = AutoTokenizer.from_pretrained("fixtures/wordpiece", padding_side="left")
        >>> tok(["It works.", "It"] * 500, padding=True)["input_ids"][1]
        [0, 0, 2, 152, 3]
    """

    @staticmethod
    def from_pretrained(*args: Any, **kwargs: Any) -> Any:
        """Have transformers load a tokenizer, and `accelerate` it.

        Args:
            *args, **kwargs: Whatever `transformers.AutoTokenizer.from_pretrained` takes.
        """
        _require_transformers("AutoTokenizer")
        import transformers

        from arrowtok.integrations.transformers.classes import accelerated

        return accelerated(transformers.AutoTokenizer.from_pretrained(*args, **kwargs), copy=False)


def accelerate(tokenizer: Tokenizer) -> Tokenizer:
    """A copy of a transformers tokenizer that encodes and decodes batches on arrowtok's engine.

    The copy is of a subclass of the same name, and gives the same results. A tokenizer that cannot
    be accelerated is returned as it is, with a warning that says why.

    Args:
        tokenizer: A tokenizer of transformers. It is not changed.

    Example:
        >>> import transformers
        >>> theirs = transformers.AutoTokenizer.from_pretrained("fixtures/bpe")
        >>> ours, texts = accelerate(theirs), ["It works."] * 1000
        >>> isinstance(ours, type(theirs)) and ours(texts) == theirs(texts)
        True
    """
    _require_transformers("accelerate")
    from arrowtok.integrations.transformers.classes import accelerated

    copied: Tokenizer = accelerated(tokenizer, copy=True)
    return copied


def _require_transformers(name: str) -> None:
    if find_spec("transformers") is None:
        raise ArrowtokError(
            f'{name} needs transformers: pip install "arrowtok[transformers]". To do without it, '
            "use arrowtok.Tokenizer."
        )
