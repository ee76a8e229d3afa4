"""Make fixtures/reviews.parquet and the two small tokenizers learned from it.

The reviews are put together from the phrases below; each label says which list was drawn from.
The tokenizer files are written by tokenizers, so that they test our reading of its format.
"""

import json
import random
import string
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

FIXTURES = Path(__file__).parent.parent / "fixtures"

THINGS = [
    *("kettle", "bicycle pump", "desk lamp", "rain jacket", "coffee grinder", "garden hose"),
    *("keyboard", "crêpe pan", "tent", "alarm clock", "backpack", "toolbox", "radio", "umbrella"),
]
OPENINGS = [
    "I bought this {thing} {count} weeks ago.",
    "The {thing} arrived after {count} days.",
    "We paid ${count}.99 for the {thing}.",
    "This is our second {thing}; the first lasted {count} years.",
    "Hello world, here's my review of the {thing}!",
]
VERDICTS = [
    [
        *("It broke on the first day.", "The handle is loose and it doesn't close."),
        *("Far too noisy for a small room.", "I wouldn't buy it again.", "Quel dommage…"),
        *("The manual (all 3 pages) explains nothing.", "It leaks, rattles and smells of glue."),
    ],
    [
        *("It works exactly as described.", "Light, strong and easy to clean."),
        *("We've used it every day since.", "Worth 100% of the price 👍", "とても便利です。"),
        *("Setting it up took five minutes.", "It's the best one that I have tried."),
    ],
]
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "<|im_start|>{{ message['role'] }}\n{{ message['content'] }}<|im_end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def reviews(count=500):
    draw = random.Random(0)
    for number in range(count):
        label = draw.randrange(2)
        opening = draw.choice(OPENINGS).format(thing=draw.choice(THINGS), count=draw.randint(2, 40))
        sentences = [opening, *draw.sample(VERDICTS[label], draw.randint(1, 5))]
        yield {"id": number, "text": draw.choice([" ", " ", "\n"]).join(sentences), "label": label}


def byte_level_bpe(texts):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["<|endoftext|>", "<|pad|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer, {
        "eos_token": "<|endoftext|>",
        "pad_token": "<|pad|>",
        "model_max_length": 1024,
        "chat_template": CHAT_TEMPLATE,
    }


def wordpiece(texts):
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
    normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    words = {
        word
        for text in texts
        for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
        if word.isascii() and word.isalpha() and len(word) < 8
    }
    letters = string.ascii_lowercase + string.digits
    endings = [f"##{ending}" for ending in (*letters, "ing", "ed", "er", "ly")]
    entries = dict.fromkeys(
        [*roles.values(), *string.punctuation, *letters, *endings, *sorted(words)]
    )
    vocab = {entry: number for number, entry in enumerate(entries)}
    tokenizer = Tokenizer(models.WordPiece(vocab, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(list(roles.values()))
    return tokenizer, {**roles, "model_max_length": 512}


def main():
    table = pa.Table.from_pylist(list(reviews()))
    pq.write_table(table, FIXTURES / "reviews.parquet", row_group_size=128, compression="zstd")
    for name, make in (("bpe", byte_level_bpe), ("wordpiece", wordpiece)):
        tokenizer, config = make(table["text"].to_pylist())
        folder = FIXTURES / name
        folder.mkdir(exist_ok=True)
        tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        config = {"tokenizer_class": "PreTrainedTokenizerFast", **config}
        (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2) + "\n")


if __name__ == "__main__":
    main()
