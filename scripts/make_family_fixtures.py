"""Make fixtures/speecht5, fixtures/ernie-m and fixtures/characters from fixtures/reviews.parquet.

sentencepiece learns the models, under a few normalization rules in place of its large table.
transformers writes SpeechT5's folder and tokenizers the character file. ERNIE-M's folder has the
layout that PaddleNLP saves.
"""

import io
import json
import re
import string
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
import sentencepiece
import tokenizers
import transformers

FIXTURES = Path(__file__).parent.parent / "fixtures"
RULES = {
    **dict.fromkeys("\t\n\r\xa0\u3000▁", " "),
    **{chr(ord(narrow) + 0xFEE0): narrow for narrow in string.printable[:93]},
    **{"\x01": "", "e\u0301": "é", "ﬁ": "fi", "½": "1⁄2", "…": "..."},
}


def learn(texts, **options):
    model = io.BytesIO()
    spaces = ("add_dummy_prefix", "escape_whitespaces", "remove_extra_whitespaces")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        normalizer=sentencepiece.SentencePieceNormalizer(
            norm_map=list(RULES.items()), **dict.fromkeys(spaces, True)
        ),
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def speecht5(folder, texts):
    spoken = [re.sub(r"[^A-Za-zéê .,;!?'-]", "", text) for text in [*texts, string.printable]]
    model = learn(spoken, model_type="char", bos_id=0, pad_id=1, eos_id=2, unk_id=3)
    with TemporaryDirectory() as scratch:
        Path(scratch, "spm_char.model").write_bytes(model)
        tokenizer = transformers.SpeechT5Tokenizer(f"{scratch}/spm_char.model")
        mask = transformers.AddedToken("<mask>", lstrip=True, special=True)
        tokenizer.add_special_tokens({"mask_token": mask})
        tokenizer.add_tokens(["<ctc_blank>"])
        tokenizer.save_pretrained(folder)


def ernie_m(folder, texts):
    # Pieces such as "99." and "▁3" give the second split something to do.
    loose = {"split_by_number": False, "split_by_unicode_script": False}
    model = learn([*texts, "你好，世界。"], model_type="unigram", vocab_size=200, **loose)
    library = sentencepiece.SentencePieceProcessor(model_proto=model)
    pieces = map(library.id_to_piece, range(3, len(library)))
    vocab = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *pieces, "[MASK]"]
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}
    config = {"do_lower_case": False, "encoding": "utf8", **roles, "model_max_length": 514}
    config |= {"added_tokens_decoder": {}, "tokenizer_class": "ErnieMTokenizer"}
    (folder / "sentencepiece.bpe.model").write_bytes(model)
    (folder / "vocab.txt").write_text("\n".join(vocab) + "\n", encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "special_tokens_map.json").write_text(json.dumps(roles))


def characters(folder, _):
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*special, *" !',.?", *string.digits, *string.ascii_lowercase, "é"]
    vocab = {token: id for id, token in enumerate(tokens)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocab, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex("."), "isolated")
    tokenizer.add_special_tokens(special)
    tokenizer.enable_truncation(32)
    tokenizer.enable_padding(length=32)
    tokenizer.save(str(folder / "tokenizer.json"))


if __name__ == "__main__":
    reviews = pq.read_table(FIXTURES / "reviews.parquet")["text"].to_pylist()
    for make in (speecht5, ernie_m, characters):
        target = FIXTURES / make.__name__.replace("_", "-")
        target.mkdir(exist_ok=True)
        make(target, reviews)
