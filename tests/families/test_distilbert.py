import json
import random
import re
import unicodedata

import pytest

from arrowtok import Tokenizer, families
from tests.families.common import write_distilbert_vocab
from tests.support import CORPORA, corpus_sample, hub_folder

IDEOGRAPH = re.compile(
    "[\u4e00-\u9fff\u3400-\u4dbf\uf900-\ufaff"
    "\U00020000-\U0002a6df\U0002a700-\U0002ceaf\U0002f800-\U0002fa1f]"
)
# Unicode has changed these, and we keep to the older tables of tokenizers.
REDEFINED = {"\u1734", "\U000111c9", "\U00011938"}


def paddle_words(text, lowercase):
    """The words that PaddleNLP hands to WordPiece."""
    text = "".join(map(str.lower, text)) if lowercase else text
    text = "".join(
        each
        for each in text
        if each in "\t\r\n" or not (unicodedata.category(each)[0] == "C" or each == "\ufffd")
    )
    text = IDEOGRAPH.sub(r" \g<0> ", text)
    if lowercase:
        text = "".join(
            each
            for each in unicodedata.normalize("NFD", text)
            if unicodedata.category(each) != "Mn"
        )
    return "".join(
        f" {each} " if unicodedata.category(each)[0] in "PS" or each in "²µºØŋƱ〇" else each
        for each in text
    ).split()


@pytest.mark.slow
@pytest.mark.parametrize("lowercase", [True, False])
def test_split_symbols_gives_paddles_words(tmp_path, lowercase):
    vocab = write_distilbert_vocab(tmp_path)
    ours = families.distilbert(vocab, do_lower_case=lowercase, split_symbols=True)
    # Python's tables may be older than ours, so these are characters that both know.
    known = [chr(code) for code in range(0x2D000) if unicodedata.category(chr(code)) not in "CnCs"]
    draw = random.Random(0)
    rare = [each for each in known if unicodedata.category(each) != "Lo" or draw.random() < 0.05]
    texts = [f"a{each}b" for each in [*rare, "\uffff", "\U000e0080"]]
    found = ours.pre_tokenizer(ours.normalizer(texts)).to_pylist()
    wrong = [
        t for t, words in zip(texts, found, strict=True) if words != paddle_words(t, lowercase)
    ]
    assert {text[1] for text in wrong} <= REDEFINED


def test_symbols_limits_and_columns(tmp_path):
    vocab = write_distilbert_vocab(tmp_path)
    ours, paddle = families.distilbert(vocab), families.distilbert(vocab, split_symbols=True)
    assert ours.tokenize("25°C hi😀😀") == ["25", "##°", "##c", "[UNK]"]
    assert paddle.tokenize("25°C 😀😀") == ["25", "°", "c", "[UNK]", "[UNK]"]
    assert families.distilbert(vocab, do_lower_case=False).tokenize("Kettle é") == ["Kettle", "é"]
    for each in (ours, paddle):
        encoded = each("a " * 600, truncation=True)
        assert list(encoded) == ["input_ids", "attention_mask"]
        assert len(encoded["input_ids"]) == 512
        assert each("a", "a", return_token_type_ids=True)["token_type_ids"] == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("config", "splits"),
    [
        ({"init_class": "DistilBertTokenizer"}, True),
        ({"tokenizer_class": "DistilBertTokenizer", "do_basic_tokenize": True}, True),
        ({"tokenizer_class": "DistilBertTokenizer"}, False),
        (
            {"tokenizer_class": "DistilBertTokenizer", "do_basic_tokenize": True}
            | {"clean_up_tokenization_spaces": True},
            False,
        ),
    ],
)
def test_a_folder_of_paddles_gets_paddles_ids(tmp_path, config, splits):
    write_distilbert_vocab(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    ours = Tokenizer.from_pretrained(tmp_path)
    assert ours.tokenize("25°C") == (["25", "°", "c"] if splits else ["25", "##°", "##c"])
    assert ours.model_max_length == 512


@pytest.mark.slow
@pytest.mark.parametrize("case", ["uncased", "cased"])
def test_the_real_vocabularies(case):
    import tokenizers

    folder = hub_folder(f"distilbert/distilbert-base-{case}")
    ours = families.distilbert(folder / "vocab.txt", do_lower_case=case == "uncased")
    oracle = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    texts = [text for corpus in CORPORA for text in corpus_sample(corpus, 8)]
    assert ours.encode_batch(texts)["input_ids"].to_pylist() == [
        oracle.encode(t).ids for t in texts
    ]


def test_paddles_windows_over_the_second_text(tmp_path):
    ours = families.distilbert(write_distilbert_vocab(tmp_path), split_symbols=True)
    for step, expected in ((1, ["abcd", "bcde", "cdef"]), (3, ["abcd", "def"])):
        options = {"truncation": "only_second", "max_length": 8, "return_overflowing_tokens": True}
        rows = ours(["i"], ["a b c d e f"], stride=4 - step, **options)["input_ids"]
        assert ["".join(ours.convert_ids_to_tokens(row[3:-1])) for row in rows] == expected
