"""Decoding a tokenizer's ids."""

import random

import numpy as np
import pyarrow as pa
import pytest
import tokenizers
from transformers import PreTrainedTokenizerFast

from arrowtok import AddedToken, ArrowtokError, Tokenizer
from arrowtok.core.definition import Definition
from arrowtok.decoders import ByteFallback, ByteLevel, Metaspace, Replace, Sequence, WordPiece
from arrowtok.decoders.ids import IdDecoder, clean_up_spaces
from arrowtok.models import WordLevel
from tests.decoders.oracle import LLAMA, random_decoder, random_ids, reference_tokenizer, vocabulary
from tests.support import corpus_sample, hub_folder, reference_file

COMMON = [None, ByteLevel(), WordPiece(), Metaspace(), LLAMA]


def id_decoder(decoder=None, **rest):
    model = WordLevel(vocabulary(), unk_token="a")
    return IdDecoder(Definition(model=model, decoder=decoder, **rest))


def decoder_of(reference, folder):
    reference.save(str(folder / "tokenizer.json"))
    return IdDecoder(Tokenizer.from_file(folder / "tokenizer.json")._definition)


@pytest.mark.slow
def test_random_chains_equal_tokenizers():
    rng = random.Random(0)
    special = {9: AddedToken("<pad>", special=True)}
    emptying = Sequence([Replace("<0x41>", ""), ByteFallback()])
    for decoder in [*COMMON * 5, emptying, *(random_decoder(rng) for _ in range(200))]:
        reference, ours = reference_tokenizer(decoder), id_decoder(decoder, added_tokens=special)
        reference.add_special_tokens(["<pad>"])
        rows = [random_ids(rng) for _ in range(60)] + [[24, 23, 25], [24, 9, 25], [9, 5], [9]]
        for skip in (False, True):
            decoded = ours.decode(rows, skip_special_tokens=skip).to_pylist()
            assert decoded == reference.decode_batch(rows, skip), decoder


@pytest.mark.parametrize("decoder", COMMON, ids=repr)
def test_common_decoders_are_run_in_advance(decoder):
    assert id_decoder(decoder)._table_decoder is not None


@pytest.mark.slow
@pytest.mark.parametrize(
    "locate",
    [
        lambda: hub_folder("openai-community/gpt2") / "tokenizer.json",
        lambda: hub_folder("answerdotai/ModernBERT-base") / "tokenizer.json",
        lambda: hub_folder("distilbert/distilbert-base-uncased") / "tokenizer.json",
        lambda: hub_folder("google-t5/t5-small") / "tokenizer.json",
        lambda: reference_file("mistral-v1.converted.tokenizer.json"),
    ],
)
def test_real_tokenizers(locate):
    reference = tokenizers.Tokenizer.from_file(str(locate()))
    ours = IdDecoder(Tokenizer.from_file(locate())._definition)
    rows = [reference.encode(text[:400]).ids[:60] for text in corpus_sample("multilingual", 60)]
    everything = sorted(reference.get_vocab().values())
    rows += [everything, everything[::-1]]
    for skip in (False, True):
        decoded = ours.decode(rows, skip_special_tokens=skip)
        assert decoded.to_pylist() == reference.decode_batch(rows, skip)


@pytest.mark.slow
def test_an_added_token_is_text_and_not_stand_ins_for_bytes(tmp_path):
    reference = tokenizers.Tokenizer.from_file(
        str(hub_folder("openai-community/gpt2") / "tokenizer.json")
    )
    reference.add_tokens(["Müsli", "é"])  # The model has the second already, as a byte.
    rows = [reference.encode(text).ids for text in ("Müsli !", "黑")]
    assert reference.decode(rows[0]) == "M\ufffdsli !"
    assert decoder_of(reference, tmp_path).decode(rows).to_pylist() == ["Müsli !", "黑"]


def test_an_added_token_is_not_put_in_stand_ins_twice(tmp_path):
    reference = reference_tokenizer(ByteLevel())
    reference.normalizer = tokenizers.normalizers.ByteLevel()
    reference.add_tokens([" Müsli"])
    ids = [reference.token_to_id(" Müsli")]
    assert decoder_of(reference, tmp_path).decode([ids]).to_pylist() == [" Müsli"]


@pytest.mark.newest
def test_normalized_added_tokens_are_spelled_as_they_are_found(tmp_path):
    reference = reference_tokenizer(LLAMA)
    reference.normalizer = tokenizers.normalizers.Prepend("▁")
    reference.add_tokens(["new", tokenizers.AddedToken("<s>", normalized=True, special=True)])
    ids = [0, reference.token_to_id("new"), reference.token_to_id("<s>")]
    ours = decoder_of(reference, tmp_path)
    assert ours.decode([ids])[0].as_py() == reference.decode(ids, False) == "a new <s>"
    # tokenizers does not know the special token in that spelling, and fails to skip it.
    assert ours.decode([ids], skip_special_tokens=True)[0].as_py() == "a new"


def test_ids_in_any_layout():
    decode = id_decoder().decode
    rows = [[5], [0, 1], None, [], [1]]
    for kind in (pa.list_(pa.int32()), pa.large_list(pa.uint8()), pa.list_(pa.int64())):
        array = pa.array(rows, kind)
        for column in (rows[1:], array[1:], pa.chunked_array([array[1:3], array[3:]])):
            assert decode(column).to_pylist() == ["a b", None, "", "b"]
    matrix = np.array([[0, 1], [1, 1]])
    fixed = pa.array(matrix.tolist(), pa.list_(pa.int16(), 2))
    for column in (matrix, matrix.astype(np.int32), list(matrix), fixed, [(0, 1), (1,)]):
        assert decode(column)[0].as_py() == "a b"
    assert decode(matrix.T[::-1]).to_pylist() == ["b b", "a b"]
    assert decode(np.empty((2, 0))).to_pylist() == ["", ""]
    assert decode([]) == decode(pa.chunked_array([], fixed.type)) == pa.array([], pa.string())


def test_a_null_row_hides_the_ids_under_it():
    rows = pa.ListArray.from_arrays([0, 1, 2], [999, 0], mask=pa.array([True, False]))
    assert id_decoder().decode(rows).to_pylist() == [None, "a"]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([[0], [], [1, 70]], "row 2: id 70 is not in the vocabulary"),
        ([[0], [-100]], "row 1: id -100 is not"),
        ([[2**32]], "row 0: id 4294967296 is not"),
        (np.array([[0], [2**64 - 1]], np.uint64), "row 1: id 18446744073709551615 is not"),
        ([[0], [2**70]], "row 1: expected a list of ids"),
        ([[0], [1.5]], "row 1: expected a list of ids"),
        ([[0], ["a"]], "row 1: expected a list of ids"),
        ([[[0]]], "row 0: expected a list of ids"),
        ([0, 1], "row 0: expected a list of ids"),
        ([[0], [0, None]], "row 1: one of the ids is null"),
        (np.ones((1, 1)), "not of float64"),
        (pa.array([[0.5]]), "not of double"),
        (7, "Expected lists of ids, not int"),
    ],
)
def test_bad_ids_are_refused(ids, message):
    with pytest.raises(ArrowtokError, match=message):
        id_decoder(added_tokens={99: AddedToken("far")}).decode(ids)


def test_spaces_are_cleaned_up_as_in_transformers():
    rng = random.Random(0)
    parts = [" ", " ", ".", "?", "!", ",", "'", "n't", "'m", "'s", "'ve", "'re", "do not", "é"]
    texts = ["".join(rng.choices(parts, k=8)) for _ in range(2000)]
    reference = PreTrainedTokenizerFast(tokenizer_object=reference_tokenizer(None))
    cleaned = clean_up_spaces(pa.array([*texts, None])).to_pylist()
    assert cleaned == [*map(reference.clean_up_tokenization, texts), None]
