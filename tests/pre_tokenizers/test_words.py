import json
import pickle
import random

import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, Regex, pre_tokenizers
from arrowtok.core.columns.pieces import PlaceInRow
from arrowtok.core.unicode.classes import CODE_POINTS, code_set, code_sets
from arrowtok.pre_tokenizers import (
    ByteLevel,
    CharDelimiterSplit,
    Digits,
    FixedLength,
    Metaspace,
    Sequence,
    Split,
    Whitespace,
    WhitespaceSplit,
)
from tests.core.regex.random_patterns import published_patterns, random_text
from tests.pre_tokenizers.oracle import (
    BEHAVIORS,
    SWEPT,
    assert_same_on_characters,
    assert_same_words,
    our_words,
    random_pre_tokenizer,
    reference_tokenizer,
)
from tests.support import CORPORA, corpus_sample, reference_file


@pytest.mark.slow
@pytest.mark.parametrize("pre_tokenizer", SWEPT, ids=lambda each: type(each).__name__)
def test_characters_at_the_edges_of_every_table(pre_tokenizer):
    """scripts/sweep_pre_tokenizers.py tries all the others."""
    names = ["whitespace", "word", "numeric", "punctuation", "onig:l", "onig:n"]
    tables = [*map(code_set, names), *code_sets("script:")]
    edges = {edge + side for table in tables for edge in table.edges for side in (-1, 0)}
    codes = (edges | {*range(0x300), *range(0, CODE_POINTS, 997)}) - {-1, CODE_POINTS}
    assert_same_on_characters(pre_tokenizer, sorted(codes))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_random_pre_tokenizers_give_the_same_words_and_offsets(seed):
    rng = random.Random(seed)
    for _ in range(150):
        assert_same_words(random_pre_tokenizer(rng), [random_text(rng) for _ in range(40)])


@pytest.mark.slow
def test_published_pre_tokenizers_on_real_and_random_text():
    rng = random.Random(0)
    texts = [text[:1000] for name in CORPORA for text in corpus_sample(name, 20)]
    texts += [random_text(rng, 30) for _ in range(500)]
    for patterns in published_patterns().values():
        assert_same_words(Sequence([Split(Regex(each), "isolated") for each in patterns]), texts)
    for name in ("clip", "falcon", "char-wordlevel", "mistral-v1.converted"):
        file = json.loads(reference_file(f"{name}.tokenizer.json").read_text(encoding="utf-8"))
        assert_same_words(pre_tokenizers.from_json(file["pre_tokenizer"]), texts)


@pytest.mark.parametrize(
    ("behavior", "words"),
    list(
        zip(
            BEHAVIORS, ["a b c", "a - b - - c", "a- b- - c", "a -b - -c", "a - b -- c"], strict=True
        )
    ),
)
def test_behaviors(behavior, words):
    assert Split("-", behavior)(["a-b--c"]).to_pylist() == [words.split()]


def test_metaspace_first_marks_only_the_start_of_a_row():
    first = Sequence([WhitespaceSplit(), Metaspace(prepend_scheme="first")])
    assert first(["go on", " on"]).to_pylist() == [["▁go", "on"], ["on"]]
    assert our_words(first, ["on"], PlaceInRow.AFTER_ADDED_TOKEN) == [[("on", (0, 2))]]
    assert our_words(Metaspace(), ["on"], PlaceInRow.AFTER_ADDED_TOKEN) == [[("▁on", (0, 2))]]


@pytest.mark.parametrize("marker", ["▁", "_", " ", "é", "😀"])
def test_metaspace_gives_the_same_words_without_offsets(marker):
    rng, metaspace = random.Random(0), Metaspace(replacement=marker)
    parts = [" ", marker, "a", "▂", "—", "è", "😁", "b" * 62, "中" * 30]
    texts = ["".join(rng.choices(parts, k=rng.randrange(9))) for _ in range(300)]
    expected = [[word for word, _ in row] for row in our_words(metaspace, texts)]
    assert metaspace(texts).to_pylist() == expected


@pytest.mark.parametrize("pre_tokenizer", [*SWEPT, Split("b", "removed"), Sequence([])], ids=repr)
def test_sliced_chunked_null_and_empty_input(pre_tokenizer):
    rows = ["skipped", "a b", None, "", "1é!"]
    column = pa.chunked_array([pa.array(rows).slice(1, 2), pa.array(rows).slice(3)])
    words = pre_tokenizer(column).to_pylist()
    assert words == [
        *pre_tokenizer(["a b"]).to_pylist(),
        None,
        [],
        *pre_tokenizer(["1é!"]).to_pylist(),
    ]
    assert pre_tokenizer([]).type == pa.list_(pa.string())


def test_a_record_batch_keeps_its_other_columns():
    batch = pa.record_batch({"body": ["a, b"], "label": [1]})
    assert Whitespace()(batch, column="body").to_pylist() == [{"body": ["a", ",", "b"], "label": 1}]


def test_json_is_the_references_and_settings_survive_use():
    rng = random.Random(0)
    for _ in range(60):
        original = random_pre_tokenizer(rng)
        before = pickle.dumps(original)
        original(["some text"])
        saved = json.loads(reference_tokenizer(original._to_json()).to_str())["pre_tokenizer"]
        assert saved == original._to_json()
        assert pre_tokenizers.from_json(saved) == original == pickle.loads(before)
        assert pickle.dumps(original) == before


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ({"type": "Metaspace", "replacement": "▁", "add_prefix_space": True}, Metaspace()),
        (
            {"type": "Metaspace", "replacement": "_", "str_rep": "_", "add_prefix_space": False},
            Metaspace(replacement="_", prepend_scheme="never"),
        ),
        (
            {"type": "Metaspace", "add_prefix_space": True, "prepend_scheme": "first"},
            Metaspace(prepend_scheme="first"),
        ),
        (
            {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True},
            ByteLevel(add_prefix_space=False),
        ),
        ({"type": "Punctuation"}, pre_tokenizers.Punctuation("isolated")),
    ],
)
def test_older_spellings(description, expected):
    assert pre_tokenizers.from_json(description) == expected


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Split("a", "dropped"), "behavior must be 'removed' or"),
        (lambda: Split(3, "removed"), "pattern must be str or Regex"),
        (lambda: Digits(individual=True), "individual_digits"),
        (lambda: FixedLength(0), "length must be at least 1"),
        (lambda: CharDelimiterSplit("ab"), "delimiter must be one character"),
        (lambda: Metaspace(replacement=""), "replacement must be one character"),
        (lambda: Sequence(Whitespace()), "must be a list"),
        (lambda: Sequence([Whitespace]), "must be PreTokenizer"),
    ],
)
def test_bad_settings_are_named(build, message):
    with pytest.raises(ArrowtokError, match=message):
        build()


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ({"type": "Morphemes"}, "'Morphemes' is not supported"),
        ({"type": "Whitespace", "greedy": True}, "no option 'greedy'"),
        ({"type": "Sequence", "pretokenizers": [None]}, "must be an object with a type"),
        ({"type": "Split", "pattern": "a", "behavior": "Removed"}, "A pattern must be"),
        ({"type": "Metaspace", "add_prefix_space": False, "prepend_scheme": "first"}, "but"),
    ],
)
def test_bad_descriptions_are_named(description, message):
    with pytest.raises(ArrowtokError, match=message):
        pre_tokenizers.from_json(description)
