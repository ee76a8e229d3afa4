import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sentencepiece import SentencePieceProcessor

from arrowtok import ArrowtokError, ArrowtokWarning, Tokenizer, models
from arrowtok.trainers import SentencePieceTrainer
from tests.support import FIXTURES

REVIEWS = FIXTURES / "reviews.parquet"
TEXTS = pq.read_table(REVIEWS)["text"].to_pylist()
KINDS = ["unigram", "bpe", "char", "word"]


def trained(source, **options):
    return Tokenizer(models.Unigram()).train(source, SentencePieceTrainer(**options))


@pytest.mark.parametrize("kind", KINDS)
def test_the_saved_model_gives_the_library_the_same_ids(tmp_path, kind):
    ours = trained(REVIEWS, vocab_size=150, model_type=kind)
    ours.save_pretrained(tmp_path)
    library = SentencePieceProcessor(model_file=str(tmp_path / "tokenizer.model"))
    assert len(ours) == len(library) and (kind == "char" or len(ours) == 150)
    assert ours(TEXTS)["input_ids"] == library.encode(TEXTS, num_threads=1)


@pytest.mark.slow
def test_the_same_rows_give_the_same_bytes_from_any_source_and_process():
    sources = {"unigram": TEXTS, "bpe": pa.chunked_array([TEXTS[:7], [None, ""], TEXTS[7:]])}
    sources |= {"char": iter(TEXTS), "word": pa.table({"text": TEXTS})}
    here = [trained(sources[kind], vocab_size=150, model_type=kind).model for kind in KINDS]
    program = (
        "import sys, arrowtok as a\n"
        f"for kind in {KINDS}:\n"
        "    trainer = a.trainers.SentencePieceTrainer(vocab_size=150, model_type=kind)\n"
        "    model = a.Tokenizer(a.models.Unigram()).train(sys.argv[1], trainer).model\n"
        "    sys.stdout.buffer.write(model.model_proto)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    there = subprocess.run(
        [sys.executable, "-c", program, REVIEWS], capture_output=True, check=True, env=environment
    )
    assert there.stdout == b"".join(model.model_proto for model in here)
    assert there.stderr == b""


@pytest.mark.parametrize("row", ["quokka " * 2000, "€quokka" * 2000, "▅ quokka " * 50], ids=len)
def test_rows_that_the_library_would_skip_are_used(row):
    ours = trained([*TEXTS[:20], row], vocab_size=120, model_type="bpe")
    assert any("quokka" in piece for piece in ours.get_vocab())


def test_special_and_user_defined_tokens():
    ours = trained(
        TEXTS,
        vocab_size=420,
        byte_fallback=True,
        special_tokens=["</s>", "<a,b>"],
        user_defined_symbols=['"x"'],
    )
    assert ours.convert_tokens_to_ids(["<unk>", "<s>", "</s>", "<a,b>", '"x"']) == [0, 1, 2, 3, 4]
    ids = ours.encode('🦘"x"<a,b></s>')
    assert ids[-3:] == [4, 3, 2]
    assert ours.decode(ids) == '🦘"x"<a,b></s>'
    assert ours.decode(ids, skip_special_tokens=True) == '🦘"x"'


def test_too_much_text_is_thinned_evenly_and_reported():
    options = {"vocab_size": 150, "model_type": "bpe"}
    limit = sum(len(text.encode()) for text in TEXTS[::4])
    batches = (TEXTS[start : start + 33] for start in range(0, len(TEXTS), 33))
    with pytest.warns(ArrowtokWarning, match="one row in 4"):
        thinned = trained(map(pa.array, batches), max_text_bytes=limit, **options)
    assert thinned == trained(TEXTS[::4], **options)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([], {}, "no text"),
        ([None, ""], {}, "no text"),
        ([" ", "\n"], {}, "no text"),
        (TEXTS, {"vocab_size": 5}, "train: Vocabulary size is smaller"),
        (TEXTS, {"vocab_size": 50_000}, "train: Vocabulary size too high"),
        (TEXTS, {"character_coverage": 0.5}, "character_coverage must be from 0.98"),
        (TEXTS, {"model_type": "wordpiece"}, "model_type must be"),
        (TEXTS, {"user_defined_symbols": "ab"}, "must be a list"),
        (["fine", 3], {}, "row 1"),
    ],
)
def test_errors(texts, options, message):
    with pytest.raises(ArrowtokError, match=message):
        trained(texts, **options)
