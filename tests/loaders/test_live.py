import pickle

import pytest
import tokenizers
import transformers

from arrowtok import ArrowtokError, Tokenizer
from arrowtok.tokenizer import as_tokenizer
from tests.support import FIXTURES, hub_folder, reference_file
from tests.tokenizer.common import TEXTS, auto, ids, ours, theirs

FILE = str(FIXTURES / "wordpiece" / "tokenizer.json")


def test_from_tokenizers():
    live = tokenizers.Tokenizer.from_file(FILE)
    assert as_tokenizer(live) == Tokenizer.from_file(FILE)
    live.add_tokens(["kettle works"])
    live.enable_padding()
    assert ids(as_tokenizer(live)) == [each.ids for each in live.encode_batch(TEXTS)]


def test_from_transformers_whatever_its_last_call():
    live = auto(FIXTURES / "bpe")
    live.add_tokens(["kettle works"])
    live.pad_token, live.padding_side = live.eos_token, "left"
    before = as_tokenizer(live)
    expected = live(TEXTS, padding="max_length", truncation=True, max_length=12)
    assert as_tokenizer(live) == before
    assert before(TEXTS, padding="max_length", truncation=True, max_length=12) == expected
    assert (before.chat_template, before.model_max_length) == (live.chat_template, 1024)


def test_from_a_transformers_class_with_a_pipeline_of_its_own():
    live = theirs("FacebookAI/roberta-base")
    assert as_tokenizer(live)(TEXTS, TEXTS, padding=True) == live(TEXTS, TEXTS, padding=True)


@pytest.mark.slow
def test_a_live_unigram_model_breaks_ties_by_the_scores_that_it_holds():
    live = transformers.AutoTokenizer.from_pretrained(hub_folder("google-t5/t5-small"))
    texts = [character * count for character in "-=.0z*" for count in range(1, 40)]
    tok = pickle.loads(pickle.dumps(as_tokenizer(live)))
    assert tok(texts)["input_ids"] == live(texts)["input_ids"]


def test_what_cannot_be_taken():
    class Splitter:
        def pre_tokenize(self, text):
            pass

    custom = tokenizers.Tokenizer.from_file(FILE)
    custom.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(Splitter())
    for thing, cause in (
        ("gpt2", "from_pretrained"),
        (tokenizers.models.BPE(), "Expected a tokenizer"),
        (custom, "no JSON form"),
        (auto(FIXTURES / "bpe", split_special_tokens=True), "split_special_tokens=True"),
        (transformers.ByT5Tokenizer(), "Cannot load ByT5Tokenizer"),
    ):
        with pytest.raises(ArrowtokError, match=cause):
            as_tokenizer(thing)


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
@pytest.mark.newest
def test_to_transformers(name):
    tok = ours(name)
    tok.add_tokens("kettle works")
    tok.pad_token, tok.padding_side = "e", "left"
    live = tok.to_transformers()
    assert isinstance(live, transformers.PreTrainedTokenizerBase)
    assert live(TEXTS, TEXTS, padding=True) == tok(TEXTS, TEXTS, padding=True)
    assert (live.special_tokens_map, live.chat_template) == (
        tok.special_tokens_map,
        tok.chat_template,
    )
    assert as_tokenizer(live).get_vocab() == tok.get_vocab()


def test_from_a_transformers_class_without_a_tokenizers_backend():
    live = transformers.SpeechT5Tokenizer(str(reference_file("test_sentencepiece_bpe_char.model")))
    live.add_tokens("kettle")
    assert as_tokenizer(live)(TEXTS, padding=True) == live(TEXTS, padding=True)
