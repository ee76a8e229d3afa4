import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok import Tokenizer, families
from tests.families.common import ERNIE_FILES, SPEECHT5_MODEL, write_distilbert_vocab
from tests.support import FIXTURES

REVIEWS = FIXTURES / "reviews.parquet"
MAKERS = {
    "speecht5": lambda _: families.speecht5(SPEECHT5_MODEL, normalize=True),
    "ernie_m": lambda _: families.ernie_m(*ERNIE_FILES, do_lower_case=True),
    "distilbert": lambda path: families.distilbert(
        write_distilbert_vocab(path), split_symbols=True
    ),
    "characters": lambda _: families.characters("etaoin shrdlu", max_length=300),
}


@pytest.fixture(params=MAKERS)
def tokenizer(request, tmp_path):
    return MAKERS[request.param](tmp_path)


def test_it_pickles_and_saves(tokenizer, tmp_path):
    tokenizer.add_tokens(["<new>"])
    tokenizer.save_pretrained(tmp_path / "saved")
    text = "The 3 ｋｅｔｔｌｅs<new> cost $25°."
    for copy in (
        pickle.loads(pickle.dumps(tokenizer)),
        Tokenizer.from_pretrained(tmp_path / "saved"),
    ):
        assert copy == tokenizer
        assert copy.encode(text) == tokenizer.encode(text)
        assert copy.decode(copy.encode(text)) == tokenizer.decode(tokenizer.encode(text))


def test_streams_jobs_and_the_uncached_path_agree(tokenizer, tmp_path):
    steps = [arrowtok.Tokenize(tokenizer)]
    streamed = pa.Table.from_batches(arrowtok.stream(REVIEWS, steps, batch_size=64))
    arrowtok.run(REVIEWS, tmp_path / "out", steps, num_proc=1)
    arrowtok.configure(cache_bytes=0)
    expected = tokenizer.encode_batch(pq.read_table(REVIEWS)["text"])["input_ids"].to_pylist()
    assert streamed["input_ids"].to_pylist() == expected
    assert pq.read_table(tmp_path / "out")["input_ids"].to_pylist() == expected


@pytest.mark.parametrize(
    "option", [{"strip_accents": "no"}, {"tokenize_chinese_chars": 1.5}, {"pad_token": ""}]
)
def test_a_bad_option_is_not_blamed_on_the_file(option, tmp_path):
    with pytest.raises(arrowtok.ArrowtokError, match=f"^{next(iter(option))} "):
        families.distilbert(write_distilbert_vocab(tmp_path), **option)
