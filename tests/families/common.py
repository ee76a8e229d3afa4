import json

import datasets

import arrowtok
from tests.support import FIXTURES, reference_file

SPEECHT5_MODEL = FIXTURES / "speecht5" / "spm_char.model"
ERNIE_FILES = FIXTURES / "ernie-m" / "vocab.txt", FIXTURES / "ernie-m" / "sentencepiece.bpe.model"


def golden(name):
    return [json.loads(line) for line in reference_file(name).read_bytes().split(b"\n") if line]


def encode_rows(tokenizer, rows, **options):
    """Each row with its columns, which `encode_batch` and `dataset.map` must agree on."""
    for paired in (False, True):
        chosen = [row for row in rows if (row.get("pair") is not None) == paired]
        if not chosen:
            continue
        columns = {name: [row[name] for row in chosen] for name in ("text", "pair")[: 1 + paired]}
        encoded = tokenizer.encode_batch(*columns.values(), **options).to_pylist()
        step = arrowtok.Tokenize(tokenizer, pair_column="pair" if paired else None, **options)
        dataset = datasets.Dataset.from_dict(columns)
        mapped = dataset.map(step, batched=True, batch_size=7, remove_columns=list(columns))
        assert mapped.to_list() == encoded
        yield from zip(chosen, encoded, strict=True)


def write_distilbert_vocab(folder):
    vocab = json.loads((FIXTURES / "wordpiece" / "tokenizer.json").read_bytes())["model"]["vocab"]
    tokens = dict.fromkeys([*sorted(vocab, key=vocab.get), "°", "##°", "##c", "25", "Kettle", "é"])
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    return folder / "vocab.txt"
