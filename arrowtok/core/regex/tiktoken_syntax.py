"""tiktoken's patterns, which are written for Rust's fancy-regex, respelled for Oniguruma."""

import re

from arrowtok.core.regex.case_folding import caseless_class, caseless_text
from arrowtok.core.regex.characters import CharacterReader, read_brackets
from arrowtok.core.regex.pattern import Regex
from arrowtok.core.regex.tree import Choice, walk

_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d}"
_ESCAPES = {
    "w": f"[{_WORD}]",
    "W": f"[^{_WORD}]",
    "b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
    "B": f"(?:(?<=[{_WORD}])(?=[{_WORD}])|(?<![{_WORD}])(?![{_WORD}]))",
}
_PROPERTY_KIND = "(?i)^(?:sc|script|gc|general_?category)[=:]"
_ANCHORS = {"^": r"\A", "$": r"\z"}


def from_tiktoken_syntax(pattern: str) -> Regex:
    """The `Regex` that matches what `pattern` matches in tiktoken."""
    reader = CharacterReader(pattern)
    respelled = _group_body(reader, caseless=False)
    return Regex(respelled + pattern[reader.position :])


def _group_body(reader: CharacterReader, caseless: bool) -> str:
    respelled = letters = ""
    if found := reader.take(r"\(\?([is-]+)\)"):
        # Only here do options reach equally far in both dialects.
        respelled, caseless = found[0].replace("s", "m"), _ignores_case(found[1], caseless)
    while not reader.peek(r"\)|\Z"):
        atom = _atom(reader, caseless)
        letters = letters[-2:] + atom if caseless and atom.isalpha() else ""
        if letters and any(isinstance(each, Choice) for each in walk(caseless_text(letters))):
            raise reader.error(f"ignoring the case of {letters!r} is not supported")
        respelled += _repeated(reader, atom)
    return respelled


def _atom(reader: CharacterReader, caseless: bool) -> str:
    if found := reader.take(r"\((?:\?(?:([is-]*):|<?[=!]|>|P?<\w+>)|(?!\?))"):
        opening = found[0].replace("s", "m") if found[1] else found[0].replace("?P<", "?<")
        with reader.nested():
            body = _group_body(reader, _ignores_case(found[1] or "", caseless))
        return opening + body + reader.next_character()
    if found := reader.take(r"\(\?[^:)]*.?"):
        raise reader.error(f"{found[0]} is not supported here")
    if reader.take(r"\["):
        return _class(reader, _brackets(reader), caseless)
    if reader.take(r"\\"):
        escape = _escape(reader)
        is_property = escape.startswith((r"\p", r"\P"))
        return _class(reader, f"[{escape}]", True) if caseless and is_property else escape
    character = reader.next_character()
    return _ANCHORS.get(character, character)


def _repeated(reader: CharacterReader, atom: str) -> str:
    if not (found := reader.take(r"([?*+]|\{\d*,?\d*\})([?+]?)")):
        return atom
    count, manner = found.groups()
    if count.startswith("{") and manner == "+":
        return f"(?>{atom}{count})"
    is_exact = count.startswith("{") and "," not in count
    return atom + count + ("" if is_exact else manner)


def _class(reader: CharacterReader, brackets: str, caseless: bool) -> str:
    if caseless:
        members, negated = read_brackets(CharacterReader(brackets[1:]))
        if not negated and isinstance(caseless_class(members), Choice):
            # Oniguruma would let a member such as "ß" match two letters.
            raise reader.error(f"ignoring the case of {brackets} is not supported")
    return brackets


def _brackets(reader: CharacterReader) -> str:
    opening = reader.take(r"\^?\]?")
    respelled = "[" + (opening[0] if opening else "")
    while not reader.take(r"\]"):
        if found := reader.take("--|~~"):
            raise reader.error(f"the class operator {found[0]} is not supported")
        if found := reader.take(r"\[:(\^?)(\w+):\]"):
            respelled += f"[{found[1]}[:{found[2]}:]&&[:ascii:]]"
        elif reader.take(r"\["):
            with reader.nested():
                respelled += _brackets(reader)
        else:
            respelled += _escape(reader) if reader.take(r"\\") else reader.next_character()
    return respelled + "]"


def _escape(reader: CharacterReader) -> str:
    if found := reader.take(r"([pP])(?:\{([^}]*)\}|(\w))"):
        name = re.sub(_PROPERTY_KIND, "", found[2] or found[3] or "")
        return rf"\{found[1]}{{{name}}}"
    if found := reader.take(r"[xuU]\{(\w+)\}|x(\w{2})|u(\w{4})|U(\w{8})"):
        return rf"\x{{{''.join(found.groups(''))}}}"
    if found := reader.take(r"[<>Z]|b\{"):
        raise reader.error(f"\\{found[0]} is not supported")
    character = reader.next_character()
    return _ESCAPES.get(character, "\\" + character)


def _ignores_case(change: str, before: bool) -> bool:
    added, _, removed = change.partition("-")
    return (before or "i" in added) and "i" not in removed
