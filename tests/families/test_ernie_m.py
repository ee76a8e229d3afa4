import json
import random
import re
import shutil
from itertools import pairwise

import pytest
from sentencepiece import SentencePieceProcessor

from arrowtok import ArrowtokError, Tokenizer, families
from tests.families.common import ERNIE_FILES, encode_rows, golden
from tests.loaders.hub_server import serving
from tests.support import FIXTURES, hub_folder, reference_file

FOLDER = FIXTURES / "ernie-m"
SPECIAL = re.compile(r"(\[(?:UNK|SEP|PAD|CLS|MASK)\])")
PARTS = [*"19²٣.,!~?。《中你é😀İΣ   \n\x01½９", "99.", "the", "It", "kettle", "[SEP]", "[mask]"]


def upstream(vocab, **options):
    files = reference_file(vocab), reference_file("test_sentencepiece_bpe.model")
    return families.ernie_m(*files, **options)


def fragments(piece):
    def stands_alone(character):
        return "\u4e00" <= character <= "\u9fff" or character in ",;:.?!~，；：。？！《》【】"

    parts = [piece[0]]
    for left, right in pairwise(piece):
        if stands_alone(left) or stands_alone(right) or left.isdigit() != right.isdigit():
            parts.append("")
        parts[-1] += right
    return [part for part in parts if part != "▁"]


def plain_tokens(library, text, lowercase):
    for number, segment in enumerate(SPECIAL.split(text)):
        if number % 2:
            yield segment
            continue
        lowered = "".join(map(str.lower, segment)) if lowercase else segment
        for piece in library.encode(lowered, return_type=str):
            yield from fragments(piece)


@pytest.mark.slow
@pytest.mark.parametrize("lowercase", [False, True])
def test_golden_rows(lowercase):
    rows = [row for row in golden("ernie-m.jsonl") if row["do_lower_case"] == lowercase]
    ours = upstream("test_sentencepiece_bpe.vocab.txt", unk_token="<unk>", do_lower_case=lowercase)
    assert rows and (ours.vocab_size, len(ours)) == (1000, 1004)
    for row, encoded in encode_rows(ours, rows, return_token_type_ids=True):
        assert encoded == {name: row[name] for name in ("input_ids", "token_type_ids")}
        assert ours.tokenize(row["text"]) == row["tokens"]
        assert ours.decode(row["input_ids"]) == row["decoded"]
        assert (
            ours.decode(row["input_ids"], skip_special_tokens=True) == row["decoded_skip_special"]
        )
    alone = [row | {"pair": None} for row in rows]
    options = {"add_special_tokens": False, "return_offsets_mapping": True}
    for row, encoded in encode_rows(ours, alone, **options):
        assert encoded["input_ids"] == row["ids"]
        assert row["offsets_error"] or encoded["offset_mapping"] == row["offsets"]
    shifted = upstream("ernie-m-shifted.vocab.txt", do_lower_case=lowercase)
    for row, encoded in encode_rows(shifted, rows):
        assert encoded == {"input_ids": row["input_ids_shifted"]}


@pytest.mark.slow
def test_golden_tokens_of_the_real_model(tmp_path):
    model = hub_folder("FacebookAI/xlm-roberta-base") / "sentencepiece.bpe.model"
    library = SentencePieceProcessor(model_file=str(model))
    pieces = library.id_to_piece(list(range(3, len(library))))
    vocab = "\n".join(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *pieces, "[MASK]"])
    (tmp_path / "vocab.txt").write_text(vocab, encoding="utf-8")
    for lowercase in (False, True):
        ours = families.ernie_m(tmp_path / "vocab.txt", model, do_lower_case=lowercase)
        assert (len(ours), ours.pad_token_id) == (250_002, 1)
        for row in golden("ernie-m.jsonl"):
            if row["do_lower_case"] == lowercase:
                assert ours.tokenize(row["text"]) == row["tokens_xlmr"]


@pytest.mark.parametrize("lowercase", [False, True])
def test_random_texts_follow_the_rules(lowercase):
    ours = families.ernie_m(*ERNIE_FILES, do_lower_case=lowercase)
    library, vocab = SentencePieceProcessor(model_file=str(ERNIE_FILES[1])), ours.get_vocab()
    draw = random.Random(0)
    texts = ["".join(draw.choices(PARTS, k=draw.randrange(16))) for _ in range(500)]
    tokens = [list(plain_tokens(library, text, lowercase)) for text in texts]
    expected = [[0, *(vocab.get(token, 3) for token in row), 2] for row in tokens]
    assert ours(texts)["input_ids"] == expected


@pytest.mark.parametrize(
    ("text", "covered"),
    [
        ("x\u0304 and e\u0304", ["x", "\u0304", "and", "e\u0304"]),
        ("ｶﾞｷﾞ a", ["ｶﾞｷﾞ", "a"]),
        ("İx [MASK] A", ["İ", "İ", "x", "[MASK]", "A"]),
    ],
)
def test_offsets_where_the_reference_raises(text, covered):
    ours = upstream("ernie-m-shifted.vocab.txt", do_lower_case=True)
    offsets = ours(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    assert [text[start:end] for start, end in offsets] == covered


def test_layout():
    ours = Tokenizer.from_pretrained(FOLDER)
    word = ours.convert_tokens_to_ids("▁It")
    assert dict(ours(["It", ""], padding=True)) == {"input_ids": [[0, word, 2], [0, 2, 1]]}
    assert dict(ours("It", "It", return_token_type_ids=True)) == {
        "input_ids": [0, word, 2, 2, word, 2],
        "token_type_ids": [0, 0, 1, 1, 1, 1],
    }


def test_added_tokens_get_new_ids_and_are_decoded_apart():
    ours = families.ernie_m(*ERNIE_FILES)
    size = len(ours)
    ours.add_tokens(["<new>"])
    ids = ours.encode("It<new>It .")
    assert ids[2] == size
    assert ours.decode_batch([ids, [], None]).to_pylist()[1:] == ["", None]
    assert ours.decode(ids) == "[CLS] It <new> It.[SEP]"


def test_paddles_flags_on_saved_tokens_change_nothing(tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "folder")
    config = json.loads((folder / "tokenizer_config.json").read_bytes())
    listed = {"2": {"content": "[SEP]", "normalized": True, "single_word": True, "special": False}}
    config |= {"do_lower_case": True, "added_tokens_decoder": listed}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    expected = families.ernie_m(*ERNIE_FILES, do_lower_case=True)
    expected.model_max_length = 514
    assert Tokenizer.from_pretrained(folder) == expected


def test_its_short_name(monkeypatch, tmp_path):
    with serving(monkeypatch, tmp_path) as hub:
        hub.publish("PaddlePaddle/ernie-m-base", FOLDER)
        ours = Tokenizer.from_pretrained("ernie-m-base")
    assert ours == Tokenizer.from_pretrained(FOLDER)
    assert ours.model_max_length == 514


def test_the_vocabulary_must_have_the_unknown_token():
    with pytest.raises(ArrowtokError, match=r"vocab\.txt.*no '<unk>'"):
        families.ernie_m(*ERNIE_FILES, unk_token="<unk>")
