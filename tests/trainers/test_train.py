import copy
import pickle
from dataclasses import replace

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers
import transformers

from arrowtok import AddedToken, ArrowtokError, ArrowtokWarning, Tokenizer, models, pre_tokenizers
from arrowtok.tokenizer import as_tokenizer
from arrowtok.trainers import BpeTrainer, UnigramTrainer, WordLevelTrainer, WordPieceTrainer
from tests.support import FIXTURES, hub_folder, reference_file
from tests.trainers.oracle import assert_opens_with_the_same_ids, token_count

PATH = FIXTURES / "reviews.parquet"
TABLE = pq.read_table(PATH)
REVIEWS = TABLE["text"].to_pylist()
GREEK = ["καλημέρα κόσμε <0x41> <unk>", "καληνύχτα κόσμε, καλή τύχη <0x41> <unk>"] * 20


def blank():
    return Tokenizer(models.WordLevel(), pre_tokenizer=pre_tokenizers.WhitespaceSplit())


@pytest.mark.parametrize(
    "source",
    [
        lambda: PATH,
        lambda: str(PATH),
        lambda: [PATH],
        lambda: TABLE,
        lambda: TABLE["text"],
        lambda: TABLE["text"].combine_chunks().dictionary_encode(),
        lambda: TABLE.to_reader(7),
        lambda: TABLE.to_pandas(),
        lambda: (batch.to_pandas() for batch in TABLE.to_batches(99)),
        lambda: datasets.Dataset(TABLE).shuffle(seed=0),
        lambda: datasets.Dataset(TABLE).to_iterable_dataset(),
        lambda: datasets.Dataset(TABLE).iter(9),
        lambda: datasets.Dataset(TABLE)["text"],
        lambda: iter([None, *REVIEWS]),
        lambda: (REVIEWS[start : start + 9] for start in range(0, len(REVIEWS), 9)),
    ],
)
def test_every_kind_of_source_gives_the_same_tokenizer(source):
    assert blank().train(source()) == blank().train(REVIEWS)


def test_column_and_read_options(tmp_path):
    (tmp_path / "data").write_text("n;body\n1;b a\n2;007 a\n")
    trained = blank().train(
        [str(tmp_path / "data")], column="body", input_format="csv", delimiter=";"
    )
    assert list(trained.get_vocab()) == ["<unk>", "a", "007", "b"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (PATH, {"column": "body"}, "no column 'body'"),
        (TABLE, {"column": "label"}, "holds int.*, not text"),
        (TABLE.to_pandas(), {"column": "body"}, "no column 'body'"),
        ([{"body": "a"}], {}, "no column 'text'"),
        ([str(PATH)], {}, "look like files"),
        ("missing.parquet", {}, "no file or folder"),
        ({"a": 1}, {}, "not on dict"),
        ([["a", "b"], pa.array(["c"]), 4], {}, "row 3: expected a string"),
        (["a"], {"delimiter": ";"}, "delimiter does not apply"),
        (["a"], {"vocabsize": 3}, "Did you mean 'vocab_size'"),
        (["a"], {"trainer": BpeTrainer()}, "BpeTrainer cannot train a WordLevel model"),
        (["a"], {"trainer": "bpe"}, "trainer must be"),
        (["a"], {"extend": True}, "needs vocab_size"),
        (["a"], {"extend": True, "vocab_size": 9}, "needs a BPE model"),
    ],
)
def test_bad_input_is_refused_by_name(source, options, message):
    with pytest.raises(ArrowtokError, match=message):
        blank().train(source, **options)


def test_reaching_the_cap_is_reported_and_keeps_the_common_words():
    texts = [f"common rare{number}" for number in range(500)]
    with pytest.warns(ArrowtokWarning, match=r"max_word_bytes \(2,000\)") as caught:
        trained = blank().train(texts, max_word_bytes=2000)
    assert caught[0].filename == __file__
    assert trained.get_vocab()["common"] == 1
    assert len(trained) < 100


def test_progress_shows_on_a_terminal_when_asked_for(monkeypatch, capsys):
    # Not FORCE_COLOR: `map` with num_proc replaces os.environ, and rich keeps the earlier one.
    monkeypatch.setattr("rich.console.Console.is_terminal", True)
    blank().train(REVIEWS, show_progress=False)
    assert capsys.readouterr() == ("", "")
    Tokenizer(models.BPE()).train(REVIEWS, vocab_size=100)
    out, err = capsys.readouterr()
    assert (out, "Counting words" in err, "Merging pairs" in err) == ("", True, True)


@pytest.mark.parametrize("kind", [BpeTrainer, UnigramTrainer, WordLevelTrainer, WordPieceTrainer])
def test_trainers_have_the_oracles_defaults_and_can_be_changed(kind):
    trainer, oracle = kind(), getattr(tokenizers.trainers, kind.__name__)()
    shared = [name for name in vars(trainer) if hasattr(oracle, name)]
    assert len(shared) >= 4
    assert [getattr(trainer, name) for name in shared] == [getattr(oracle, name) for name in shared]
    trainer.vocab_size, trainer.special_tokens = 7, ("<s>",)
    assert trainer == kind(vocab_size=7, special_tokens=["<s>"])
    assert trainer == pickle.loads(pickle.dumps(trainer)) == copy.deepcopy(trainer)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (BpeTrainer, "vocab_size", 0),
        (BpeTrainer, "vocab_size", "9"),
        (BpeTrainer, "min_frequency", -1),
        (BpeTrainer, "special_tokens", "<s>"),
        (BpeTrainer, "special_tokens", [1]),
        (BpeTrainer, "initial_alphabet", [None]),
        (BpeTrainer, "max_token_length", 0),
        (WordPieceTrainer, "end_of_word_suffix", 1),
        (WordLevelTrainer, "limit_alphabet", 5),
        (UnigramTrainer, "shrinking_factor", 1),
        (UnigramTrainer, "n_sub_iterations", 0),
        (UnigramTrainer, "unk_token", ""),
    ],
)
def test_a_bad_option_is_refused_when_given_and_when_set(kind, name, value):
    with pytest.raises(ArrowtokError, match=name):
        kind(**{name: value})
    with pytest.raises(ArrowtokError, match=name):
        setattr(kind(), name, value)


def test_training_changes_neither_the_tokenizer_nor_the_trainer():
    tokenizer, trainer = blank(), WordLevelTrainer(special_tokens=[AddedToken("<m>", lstrip=True)])
    trained = tokenizer.train(REVIEWS, trainer, vocab_size=5)
    assert (tokenizer, trainer.vocab_size, len(trained)) == (blank(), 30_000, 5)
    mask = AddedToken("<m>", lstrip=True, normalized=True, special=True)
    assert trained._definition.added_tokens == {0: mask}


def test_retraining_gives_what_transformers_does():
    theirs = transformers.AutoTokenizer.from_pretrained(FIXTURES / "bpe")
    ours = Tokenizer.from_pretrained(FIXTURES / "bpe").train(GREEK, vocab_size=280)
    assert ours.get_vocab() == theirs.train_new_from_iterator(GREEK, 280).get_vocab()
    assert (ours.eos_token, ours.chat_template) == (theirs.eos_token, theirs.chat_template)


@pytest.mark.parametrize(
    "name", ["distilbert/distilbert-base-uncased", "FacebookAI/roberta-base", "google-t5/t5-small"]
)
def test_retraining_moves_the_special_tokens_wherever_they_are_used(name, tmp_path):
    old = Tokenizer.from_pretrained(hub_folder(name))
    new = old.train(REVIEWS, vocab_size=300)
    assert len(new) == 300
    texts = [*REVIEWS[:20], f"中 {old.unk_token} {old.pad_token}"]
    assert_opens_with_the_same_ids(new, tmp_path, texts)
    assert new.convert_ids_to_tokens(new.encode("")) == old.convert_ids_to_tokens(old.encode(""))


def test_tokens_that_a_trainer_leaves_out_are_added_after_the_model(tmp_path):
    oracle = tokenizers.Tokenizer.from_file(str(FIXTURES / "wordpiece" / "tokenizer.json"))
    oracle.enable_padding(pad_id=oracle.token_to_id("[PAD]"), length=6)
    new = as_tokenizer(oracle).train(["a b"], WordPieceTrainer(special_tokens=["[SEP]"]))
    assert list(new.get_vocab())[:4] == ["[SEP]", "a", "b", "[UNK]"]
    ids = new.encode_batch(["a z"])["input_ids"].to_pylist()[0]
    assert new.convert_ids_to_tokens(ids) == ["[CLS]", "a", "[UNK]", "[SEP]", "[PAD]", "[PAD]"]
    assert_opens_with_the_same_ids(new, tmp_path, ["a z [MASK]"])


@pytest.mark.slow
@pytest.mark.parametrize("extend", [False, True])
def test_byte_fallback_still_spells_any_text(extend, tmp_path):
    old = Tokenizer.from_file(reference_file("mistral-v1.converted.tokenizer.json"))
    new = old.train(GREEK, vocab_size=32_100 if extend else 400, extend=extend)
    text = "κόσμε <0x41> 龘"
    assert new.decode(new.encode(text), skip_special_tokens=True) == text
    assert_opens_with_the_same_ids(new, tmp_path, [text, *GREEK[:2]])


def test_extending_keeps_every_id(tmp_path):
    old = Tokenizer.from_pretrained(FIXTURES / "bpe")
    old.add_tokens(["<late>"])
    trainer = BpeTrainer(vocab_size=len(old) + 20, special_tokens=["<new>"])
    new = old.train(GREEK, trainer, extend=True)
    assert len(new) == len(old) + 20
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert new.model.merges[: len(old.model.merges)] == old.model.merges
    assert token_count(new, GREEK) < token_count(old, GREEK) / 2
    assert new.decode(new.encode(GREEK[0])) == GREEK[0]
    assert_opens_with_the_same_ids(new, tmp_path, [*GREEK[:2], "<late> <new>", *REVIEWS[:20]])
    with pytest.raises(ArrowtokError, match="the existing tokens alone need"):
        old.train(GREEK, extend=True, vocab_size=10)
    with pytest.raises(ArrowtokError, match="cannot change the model's end_of_word_suffix"):
        old.train(GREEK, replace(trainer, end_of_word_suffix="</w>"), extend=True)


def test_extending_goes_on_where_training_stopped():
    start = Tokenizer(models.BPE(), pre_tokenizer=pre_tokenizers.Whitespace())
    in_two = start.train(REVIEWS, vocab_size=100).train(REVIEWS, vocab_size=200, extend=True)
    assert in_two == start.train(REVIEWS, vocab_size=200)
