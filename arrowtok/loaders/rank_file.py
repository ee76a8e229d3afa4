"""tiktoken's rank files: on each line a token in base64, and its rank, which is also its id."""

from binascii import a2b_base64
from collections.abc import Mapping

import numpy as np

from arrowtok import decoders, models, pre_tokenizers
from arrowtok.core.added_token import AddedToken
from arrowtok.core.byte_alphabet import BYTE_ALPHABET
from arrowtok.core.definition import Definition
from arrowtok.core.regex import Regex
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.prepared import prepared
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.kernels.vocabulary.word_matching import match_whole
from arrowtok.loaders.files import FilePath, parse_lines, read_bytes, reading
from arrowtok.loaders.tokenizer_json import checked_int
from arrowtok.models.bpe import with_tables
from arrowtok.models.merge_list import BpeTables
from arrowtok.models.token_buffers import new_buffer
from arrowtok.models.token_table import TokenTable
from arrowtok.models.trie import trie_of
from arrowtok.models.vocabulary import checked_vocabulary

_END_OF_TEXT = "<|endoftext|>"


def load(path: FilePath, pattern: Regex, special_tokens: Mapping[str, int]) -> Definition:
    with reading(path):
        return define(_parsed_ranks(read_bytes(path)), pattern, special_tokens)


def define(tables: BpeTables, pattern: Regex, special_tokens: Mapping[str, int]) -> Definition:
    """tiktoken's pipeline."""
    model = with_tables(models.BPE(ignore_merges=True), tables)
    matches = pre_tokenizers.Split(pattern, behavior="removed", invert=True)
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return Definition(
        model=model,
        pre_tokenizer=pre_tokenizers.Sequence([matches, spell]),
        decoder=decoders.ByteLevel(),
        added_tokens=_number_specials(special_tokens, tables.vocab),
        special_tokens={"eos_token": _END_OF_TEXT} if _END_OF_TEXT in special_tokens else {},
    )


@prepared
def _parsed_ranks(content: bytes) -> BpeTables:
    return implied_tables(ranks_of(_tokens(parse_lines(content))))


def _tokens(lines: list[str]) -> dict[int, bytes]:
    tokens: dict[int, bytes] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            spelling, written = line.split()
            # Whisper's file spells the empty token as bare padding.
            token = a2b_base64(spelling.strip("=") and spelling, strict_mode=True)
            rank = int(written)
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


def implied_tables(vocab: Mapping[str, int], first: int = 0) -> BpeTables:
    """`vocab`, with every way to join two tokens into a third, in order of the third's rank.

    The tokens before row `first` are special, and take no part.

    tiktoken ranks a pair by its joined bytes, so the ways to make one token tie there, and here
    they are ordered. The ids are the same: until a merge reaches across their ends, a token's bytes
    merge as they would on their own, so only one of its ways ever arises.
    """
    table = TokenTable.of(checked_vocabulary(vocab))
    data, starts, ends = table.data, table.bounds[first:-1], table.bounds[first + 1 :]
    rows, none = np.arange(first, len(table.ids), dtype=np.int32), len(table.ids)
    trie = trie_of(data, starts, ends, rows)

    def row_of(starts: Positions, ends: Positions) -> Ids:
        found = new_buffer(len(starts), len(starts), ranges=False)
        match_whole(data, starts, ends, trie, none, found)
        return found.ids

    is_cut = data & 0xC0 != 0x80
    is_cut[: starts[0]] = is_cut[starts[starts < ends]] = False
    cuts = np.flatnonzero(is_cut)
    wholes = ends.searchsorted(cuts)
    merges = np.stack([row_of(starts[wholes], cuts), row_of(cuts, ends[wholes]), rows[wholes]])
    return BpeTables(table, merges.compress((merges != none).all(axis=0), axis=1))


def _number_specials(ids: Mapping[str, int], vocab: TokenTable) -> dict[int, AddedToken]:
    wanted = [checked_int(f"The id of {content!r}", id) for content, id in ids.items()]
    rows = np.flatnonzero(np.isin(vocab.ids, np.array(wanted, np.int64))).tolist()
    taken = {int(vocab.ids[row]): vocab.token(row) for row in rows}
    for content, id in ids.items():
        if taken.setdefault(id, content) != content:
            raise ArrowtokError(f"The id {id} of {content!r} already belongs to {taken[id]!r}.")
    return {int(id): AddedToken(content, special=True) for content, id in ids.items()}
