"""Replies that are plain text: joining them to their prompts, and their EOS."""

import pyarrow as pa
import pyarrow.compute as pc


def joined(texts: pa.Array, more: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(texts, more, pa.scalar("", texts.type))


def without_eos(texts: pa.Array, eos: str) -> pa.Array:
    """`texts` without any EOS that is spelled at their ends, or the blanks after it."""
    if not pc.any(pc.match_substring(texts, eos)).as_py():
        return texts
    literal = "".join(f"\\x{{{ord(character):x}}}" for character in eos)
    return pc.replace_substring_regex(texts, f"(?:{literal}\\s*)+$", "", max_replacements=1)
