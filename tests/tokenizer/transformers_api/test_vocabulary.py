import pytest
import transformers

from arrowtok import AddedToken, ArrowtokError, families
from tests.support import FIXTURES, reference_file
from tests.tokenizer.common import auto, ours, theirs


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
@pytest.mark.newest
def test_adding_tokens_as_transformers_does(name):
    tok, oracle = ours(name), auto(FIXTURES / name)

    def add(to, token):
        return [
            to.add_tokens(["Zyx", "two words", "Zyx", token("qq", single_word=True, rstrip=True)]),
            to.add_tokens("Zyx"),
            to.add_tokens([]),
            to.add_tokens(["<a>"], special_tokens=True),
            to.add_special_tokens({"bos_token": token("<B>", lstrip=True), "pad_token": "<P>"}),
            to.add_special_tokens(
                {"additional_special_tokens": ["<c>", transformers.AddedToken("<d>")]}
            ),
        ]

    assert add(tok, AddedToken) == add(oracle, transformers.AddedToken) == [3, 0, 0, 1, 2, 2]
    assert (len(tok), tok.vocab_size) == (len(oracle), oracle.vocab_size)
    assert tok.get_vocab() == oracle.get_vocab()
    assert list(tok.get_vocab().values()) == list(range(len(tok)))
    assert tok.special_tokens_map == oracle.special_tokens_map
    texts = ["aZyx zyx two words qq  aqq <a> <B><b> <c><d>", "<P>"]
    encoded = tok(texts, padding=True)
    assert encoded == oracle(texts, padding=True)
    assert tok.batch_decode(encoded.input_ids, True) == oracle.batch_decode(encoded.input_ids, True)


def test_a_token_that_the_model_has_keeps_its_id_and_is_not_counted():
    tok = ours("wordpiece")
    size, id = len(tok), tok.convert_tokens_to_ids("a")
    assert tok.add_tokens(["a", "[MASK]"]) == 0
    assert (len(tok), tok.added_tokens_decoder[id]) == (size, AddedToken("a"))
    assert tok.decode([tok.mask_token_id], skip_special_tokens=True) == ""


def test_setting_roles():
    tok = ours("openai-community/gpt2")
    assert (tok.pad_token, tok.pad_token_id) == (None, None)
    tok.pad_token = tok.eos_token
    assert tok(["a", "a b"], padding=True)["input_ids"] == [[64, 50256], [64, 275]]
    tok.pad_token_id, tok.padding_side = 0, "left"
    assert tok.pad_token == "!"
    assert tok(["a", "a!!"], padding=True)["input_ids"] == [[0, 64], [64, 3228]]
    tok.pad_token = None
    assert "pad_token" not in tok.special_tokens_map


def test_setting_what_is_set_already_keeps_the_span_cache():
    tok = ours("bpe")
    encoder = tok._encoder
    tok.pad_token, tok.padding_side = tok.pad_token, "right"
    assert tok._encoder is encoder


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tok: setattr(tok, "pad_token", "[NEW]"), r"add_special_tokens\({'pad_token'"),
        (lambda tok: setattr(tok, "pad_token", 0), "pad_token must be str"),
        (lambda tok: setattr(tok, "eos_token_id", 10**6), "no token has that id"),
        (lambda tok: setattr(tok, "padding_side", "up"), "'left' or 'right'"),
        (lambda tok: tok.add_tokens(["ok", ""]), "cannot be empty"),
        (lambda tok: tok.add_tokens(["ok", 3]), "a string or an AddedToken"),
        (lambda tok: tok.add_special_tokens({"pad": "<p>"}), "no option 'pad'"),
        (lambda tok: tok.add_special_tokens(["<p>"]), "must be Mapping"),
    ],
)
def test_a_refused_change_changes_nothing(change, cause):
    tok = ours("bpe")
    with pytest.raises(ArrowtokError, match=cause):
        change(tok)
    assert tok == ours("bpe")


def test_a_setting_that_does_not_exist_cannot_be_set():
    with pytest.raises(AttributeError, match="add_bos_token"):
        ours("bpe").add_bos_token = True


@pytest.mark.parametrize("name", ["bpe", "wordpiece", "FacebookAI/roberta-base"])
def test_conversions_and_templates(name):
    tok, oracle = ours(name), theirs(name)
    assert tok.convert_tokens_to_ids(["a", "no such"]) == oracle.convert_tokens_to_ids(
        ["a", "no such"]
    )
    assert tok.convert_ids_to_tokens([7, 10**6]) == oracle.convert_ids_to_tokens([7, 10**6])
    for texts in (["a kettle"], ["a kettle", "it works"]):
        bare = [oracle.encode(text, add_special_tokens=False) for text in texts]
        row, pair = oracle(*texts, return_special_tokens_mask=True), len(texts) == 2
        assert tok.build_inputs_with_special_tokens(*bare) == row["input_ids"]
        assert tok.get_special_tokens_mask(*bare) == row["special_tokens_mask"]
        assert (
            tok.get_special_tokens_mask(row["input_ids"], None, True) == row["special_tokens_mask"]
        )
        assert tok.num_special_tokens_to_add(pair) == oracle.num_special_tokens_to_add(pair)


@pytest.mark.newest
def test_a_sentencepiece_template_follows_its_role_and_any_other_stays():
    path = reference_file("test_sentencepiece_bpe_char.model")
    tok, oracle = families.speecht5(path), transformers.SpeechT5Tokenizer(str(path))
    for each in (tok, oracle):
        each.add_special_tokens({"eos_token": "<end>"})
    assert tok.encode("a</s>", "b") == oracle.encode("a</s>", "b")
    assert tok.decode(tok.encode("a</s>"), True) == oracle.decode(oracle.encode("a</s>"), True)
    tok, oracle = ours("wordpiece"), auto(FIXTURES / "wordpiece")
    for each in (tok, oracle):
        each.add_special_tokens({"sep_token": "<end>"})
    assert tok.encode("a", "b") == oracle.encode("a", "b")


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
def test_vocab_and_added_vocab(name):
    assert ours(name).vocab == theirs(name).vocab
    assert [*ours(name).get_added_vocab().items()] == [*theirs(name).get_added_vocab().items()]


@pytest.mark.parametrize("name", ["wordpiece", "google-t5/t5-small"])
def test_decoding_skips_the_ids_of_a_padded_vocabulary(name):
    tok, rows = ours(name), [[32110, 50, 32127, 60, 1], [], [32100], [70]]
    for skip in (False, True):
        assert tok.batch_decode(rows, skip) == theirs(name).batch_decode(rows, skip)
    for bad in (-100, 2**32):
        with pytest.raises(ArrowtokError, match=f"row 4: id {bad} is not in the vocabulary"):
            tok.batch_decode([*rows, [32110, bad]])
    with pytest.raises(ArrowtokError, match="row 0: id 32110 is not"):
        tok.decode_batch(rows)
