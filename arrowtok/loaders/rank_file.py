"""tiktoken's rank files: on each line a token in base64, and its rank, which is also its id."""

from base64 import b64decode
from collections.abc import Mapping

from arrowtok import decoders, models, pre_tokenizers
from arrowtok.core.added_token import AddedToken
from arrowtok.core.byte_alphabet import BYTE_ALPHABET
from arrowtok.core.definition import Definition
from arrowtok.core.regex import Regex
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.files import FilePath, read_lines, reading
from arrowtok.loaders.tokenizer_json import checked_int

_END_OF_TEXT = "<|endoftext|>"


def load(path: FilePath, pattern: Regex, special_tokens: Mapping[str, int]) -> Definition:
    with reading(path):
        return define(ranks_of(_read_tokens(path)), pattern, special_tokens)


def define(
    ranks: Mapping[str, int],
    pattern: Regex,
    special_tokens: Mapping[str, int],
    *,
    specials_in_model: bool = False,
) -> Definition:
    """tiktoken's pipeline. With `specials_in_model`, `vocab_size` counts the special tokens."""
    vocabulary = {**special_tokens, **ranks} if specials_in_model else ranks
    model = models.BPE(vocabulary, _merges(ranks), ignore_merges=True)
    matches = pre_tokenizers.Split(pattern, behavior="removed", invert=True)
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return Definition(
        model=model,
        pre_tokenizer=pre_tokenizers.Sequence([matches, spell]),
        decoder=decoders.ByteLevel(),
        added_tokens=_number_specials(special_tokens, ranks),
        special_tokens={"eos_token": _END_OF_TEXT} if _END_OF_TEXT in special_tokens else {},
    )


def _read_tokens(path: FilePath) -> dict[int, bytes]:
    tokens: dict[int, bytes] = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            spelling, written = line.split()
            # Whisper's file spells the empty token as bare padding.
            token, rank = b64decode(spelling.strip("=") and spelling, validate=True), int(written)
        except ValueError:
            raise ArrowtokError(f"Line {number} is not base64 and a rank: {line!r:.60}.") from None
        if rank in tokens:
            raise ArrowtokError(f"Line {number} repeats the rank {rank}.")
        tokens[rank] = token
    return tokens


def ranks_of(by_rank: Mapping[int, bytes]) -> dict[str, int]:
    """Each token's rank, in order of rank. Tokens are spelled in GPT-2's byte alphabet."""
    tokens = {rank: raw.decode("latin-1").translate(BYTE_ALPHABET) for rank, raw in by_rank.items()}
    ranks = {tokens[rank]: rank for rank in sorted(tokens)}
    if len(ranks) < len(tokens):
        first = next(rank for rank, token in tokens.items() if ranks[token] != rank)
        raise ArrowtokError(f"Ranks {first} and {ranks[tokens[first]]} have the same token.")
    for byte, character in enumerate(BYTE_ALPHABET):
        if character not in ranks:
            raise ArrowtokError(f"The byte 0x{byte:02x} has no rank, so text could lose it.")
    return ranks


def _merges(ranks: Mapping[str, int]) -> list[tuple[str, str]]:
    """Every way to join two tokens into a third, in order of the third's rank.

    tiktoken ranks a pair by its joined bytes, so the ways to make one token tie there, and here
    they are ordered. The ids are the same: until a merge reaches across their ends, a token's bytes
    merge as they would on their own, so only one of its ways ever arises.
    """
    return [
        (token[:cut], token[cut:])
        for token in ranks
        for cut in range(1, len(token))
        if token[:cut] in ranks and token[cut:] in ranks
    ]


def _number_specials(ids: Mapping[str, int], ranks: Mapping[str, int]) -> dict[int, AddedToken]:
    taken = {id: token for token, id in ranks.items()}
    for content, id in ids.items():
        checked_int(f"The id of {content!r}", id)
        if taken.setdefault(id, content) != content:
            raise ArrowtokError(f"The id {id} of {content!r} already belongs to {taken[id]!r}.")
    return {int(id): AddedToken(content, special=True) for content, id in ids.items()}
