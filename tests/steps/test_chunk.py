"""Chunk: every chunk fits by the reference tokenizer's count, and no text is lost."""

import pickle
import random
import tracemalloc
from functools import cache
from itertools import groupby, pairwise

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sentencepiece
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import arrowtok
from arrowtok import ArrowtokError, Chunk, Tokenize, Tokenizer
from tests.steps.support import fixture, reviews, texts, toy
from tests.support import CORPORA, FIXTURES, corpus_sample, hub_folder

KINDS = ["bpe", "wordpiece", "unigram", "sentencepiece"]
PIECES = ["the", "film", "Good", "unbelievably", "x" * 120, "3.14", "e\u0301", "ﬁ", "中文", "👩‍👧"]
PIECES += [" ", " ", " ", "   ", "\t", "\n", "\n\n", "\r\n", ". ", "。", "」", '"', "[SEP]", "\0"]
DOCUMENTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=80).map("".join)


def counter(oracle):
    oracle.no_truncation()
    oracle.no_padding()
    return lambda chunks: [len(each.ids) for each in oracle.encode_batch(chunks)]


@cache
def with_oracle(kind):
    """A tokenizer, and a function that counts the tokens of texts by its reference."""
    if kind == "sentencepiece":
        path = str(FIXTURES / "ernie-m/sentencepiece.bpe.model")
        oracle = sentencepiece.SentencePieceProcessor(model_file=path)
        return Tokenizer.from_pretrained(path), lambda chunks: list(map(len, oracle.encode(chunks)))
    if kind == "unigram":
        trainee = tokenizers.SentencePieceUnigramTokenizer()
        options = {"vocab_size": 200, "unk_token": "<unk>", "special_tokens": ["<unk>"]}
        trainee.train_from_iterator(reviews()["text"].to_pylist(), show_progress=False, **options)
        oracle = tokenizers.Tokenizer.from_str(trainee.to_str())
        return Tokenize(oracle).tokenizer, counter(oracle)
    oracle = tokenizers.Tokenizer.from_file(str(FIXTURES / kind / "tokenizer.json"))
    return fixture(kind), counter(oracle)


def checked(step, count, documents):
    """Each document's ranges, once all that Chunk promises is seen to hold."""
    rows = step(texts(*documents, id=pa.array(range(len(documents)), pa.int64()))).to_pylist()
    assert max(count([row["text"] for row in rows]), default=0) <= step.max_length
    groups = [(id, list(own)) for id, own in groupby(rows, lambda row: row["id"])]
    assert [id for id, _ in groups] == list(range(len(documents)))
    for document, (_, own) in zip(documents, groups, strict=True):
        assert all(document[row["start"] : row["end"]] == row["text"] for row in own)
        assert (own[0]["start"], own[-1]["end"]) == (0, len(document))
        for row, following in pairwise(own):
            assert following["start"] <= row["end"] < following["end"]
            assert step.overlap or following["start"] == row["end"]
    return [[(row["start"], row["end"]) for row in own] for _, own in groups]


def split(text, max_length, **options):
    """Chunks by a tokenizer that has a token for each run of characters between spaces."""
    return Chunk(toy(), max_length=max_length, **options)({"text": [text]})["text"]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=60)
@given(st.lists(DOCUMENTS, max_size=4), st.integers(8, 40), st.sampled_from([0, 0, 1, 3, 5]))
def test_any_text(kind, documents, max_length, overlap):
    tokenizer, count = with_oracle(kind)
    step = Chunk(tokenizer, max_length=max_length, overlap=overlap)
    ranges = checked(step, count, documents)
    assert ranges == [checked(step, count, [document])[0] for document in documents]
    for own, length in zip(ranges, count(documents), strict=True):
        assert len(own) == 1 or length > max_length


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("overlap", [0, 6])
def test_documents_of_many_sections(kind, overlap, monkeypatch):
    tokenizer, count = with_oracle(kind)
    mixed = "".join(random.Random(0).choices(PIECES, k=8000))
    documents = [
        "short",
        mixed,
        "",
        "中" * 12_000,
        " " * 20_000,
        "ab" * 9000,
        "a good film " * 3000,
    ]
    step = Chunk(tokenizer, max_length=32, overlap=overlap)
    ranges = checked(step, count, documents)
    assert all((later < end) == bool(overlap) for (_, end), (later, _) in pairwise(ranges[-1]))
    monkeypatch.setattr("arrowtok.steps.chunk._GROUP_BYTES", 1)
    assert checked(step, count, documents[::-1]) == ranges[::-1]


@pytest.mark.parametrize(
    ("max_length", "chunks"),
    [
        (6, ["A b.\n\n", "C d. E f. G h."]),
        (5, ["A b.\r\n \r\n", "  C d. E f. ", "G h."]),
        (5, ["A b. C d.\n\n", "E f."]),
        (4, ['A "b!" ', "C d\ne f"]),
        (5, ["A b. ", "C e.g. d e f"]),
        (3, ["a b\n", "  c d e"]),
        (3, ["a b c ", "d e"]),
        (3, ["\n\na b c ", "d"]),
        (2, ["a ", "b\xa0c"]),
    ],
)
def test_the_best_break_is_taken(max_length, chunks):
    assert split("".join(chunks), max_length) == chunks


def test_scripts_without_spaces():
    def chunks(text, max_length):
        step = Chunk(arrowtok.families.characters("".join(set(text))), max_length=max_length)
        return step({"text": [text]})["text"]

    assert chunks("他说：「好。」我们走吧！去哪", 9) == ["他说：「好。」", "我们走吧！去哪"]
    assert chunks("今天，天气很好啊", 6) == ["今天，", "天气很好啊"]
    assert chunks("abe\u0301c", 3) == ["ab", "e\u0301c"]


def test_overlap():
    assert split("a b c d e f g h", 4, overlap=2) == ["a b c d ", "c d e f ", "e f g h"]
    chunks = split("A b c. D e f. G h i.", 7, overlap=4)
    assert chunks == ["A b c. D e f. ", "D e f. G h i."]


@pytest.mark.parametrize(
    ("nulls", "expected"),
    [
        ("keep", [(0, "", 0, 0), (1, None, None, None), (2, " \n", 0, 2)]),
        ("empty", [(0, "", 0, 0), (1, "", 0, 0), (2, " \n", 0, 2)]),
        ("drop", [(0, "", 0, 0), (2, " \n", 0, 2)]),
    ],
)
def test_empty_null_and_blank_rows(nulls, expected):
    rows = Chunk(toy(), nulls=nulls)(texts("", None, " \n", id=[0, 1, 2])).to_pylist()
    assert [tuple(row.values()) for row in rows] == expected


@pytest.mark.parametrize(
    ("kind", "options", "batch", "cause"),
    [
        ("bpe", {}, texts("a", None), "'text', row 1: the text is null"),
        ("bpe", {"max_length": 2, "nulls": "drop"}, texts(None, "a", "a 🦜"), "row 2: .*'🦜'"),
        ("bpe", {"column": "body"}, texts("a"), "no column 'body'"),
        ("bpe", {}, texts("a", end=[1.5]), "replace the column 'end'"),
        ("bpe", {"max_length": 8, "overlap": 8}, texts(), "no room"),
        ("bpe", {"overlap": -1}, texts(), "at least 0"),
        ("wordpiece", {"max_length": 2}, texts(), "2 special tokens"),
    ],
)
def test_refusals(kind, options, batch, cause):
    with pytest.raises(ArrowtokError, match=cause):
        Chunk(fixture(kind), **options)(batch)


def test_a_tokenizer_that_samples_is_refused():
    with pytest.raises(ArrowtokError, match="samples"):
        Chunk(Tokenizer(arrowtok.models.BPE({"a": 0}, [], dropout=0.5)))


@pytest.mark.parametrize(("kind", "options"), [("wordpiece", {}), ("bpe", {"append_eos": True})])
def test_tokenize_then_truncates_nothing(tmp_path, kind, options):
    steps = [each(fixture(kind), max_length=12, **options) for each in (Chunk, Tokenize)]
    report = arrowtok.run(reviews(), tmp_path, pickle.loads(pickle.dumps(steps)))
    assert (report.truncated_rows, report.lengths.longest) == (0, 12)
    assert report.steps[0].rows_out == report.rows > report.input_rows
    written = pq.read_table(tmp_path / report.files[0])
    assert "".join(written["text"].to_pylist()) == "".join(reviews()["text"].to_pylist())


def test_datasets():
    step = Chunk(fixture("bpe"), max_length=12, overlap=3, output_prefix="chunk_")
    dataset, expected = datasets.Dataset(reviews()), step(reviews()).to_pylist()
    assert set(expected[0]) == {"id", "label", "text", "chunk_start", "chunk_end"}
    assert dataset.map(step, batched=True, batch_size=7).to_list() == expected
    assert arrowtok.map_dataset(dataset, step).to_list() == expected


@pytest.mark.slow
@pytest.mark.parametrize("column", ["text", "meta.text"])
def test_a_huge_document_takes_little_memory_and_is_not_repeated(monkeypatch, column):
    monkeypatch.setattr("arrowtok.steps.chunk._GROUP_BYTES", 1 << 18)
    document = "It was a good film. " * 1_000_000
    batch = texts(document) if column == "text" else pa.record_batch({"meta": [{"text": document}]})
    step = Chunk(fixture("bpe"), column=column)
    list(step.apply(batch[:0], arrowtok.Context()))
    Chunk(fixture("bpe"))(texts(document[:100_000]))  # Compiling takes memory too.
    tracemalloc.start()
    try:
        (output,) = step.apply(batch, arrowtok.Context())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(document) and output.nbytes < 1.1 * len(document)
    assert "".join(output[column].to_pylist()) == document


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["openai-community/gpt2", "distilbert/distilbert-base-uncased", "google-t5/t5-small"]
)
def test_real_tokenizers_on_real_text(name):
    path = str(hub_folder(name) / "tokenizer.json")
    documents = [text for corpus in CORPORA for text in corpus_sample(corpus, 40)]
    count = counter(tokenizers.Tokenizer.from_file(path))
    for overlap in (0, 32):
        checked(
            Chunk(Tokenizer.from_pretrained(path), max_length=128, overlap=overlap),
            count,
            documents,
        )
