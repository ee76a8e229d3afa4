"""Seeded random tokenizers, as tokenizers' own objects, and texts to try them on."""

from tokenizers import AddedToken, Regex, Tokenizer, models, processors
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

CHARACTERS = "aaabbbst    \n\t\r.,'=/_12AÉéß中文ж\u0301\u0338\u00a0\u200b▁ﬁ①😀，"
ADDED = ["<t>", "[X]", "ab", "a b", "  ", " s", "é", "\n", "中", "B.", "<t>a"]
PATTERNS = [
    r"\s+",
    r"\w+|[^\w\s]+",
    r"\p{N}{1,3}",
    r" ?\p{L}+|\s+(?!\S)|\s+",
    r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    r"(?<=a)b",
    r".",
]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]


def flip(draw):
    return draw.random() < 0.5


def normalizer(draw):
    return draw.choice(
        [
            lambda: norm.BertNormalizer(flip(draw), flip(draw), flip(draw), flip(draw)),
            *(
                norm.NFC,
                norm.NFD,
                norm.NFKC,
                norm.NFKD,
                norm.Lowercase,
                norm.StripAccents,
                norm.Nmt,
            ),
            lambda: norm.Strip(flip(draw), flip(draw)),
            lambda: norm.Prepend("▁"),
            lambda: norm.Replace(" ", "▁"),
            lambda: norm.Replace(draw.choice(["ab", "''", ". "]), draw.choice(["", " ", "st"])),
            lambda: norm.Replace(Regex(" {2,}"), " "),
        ]
    )()


def pre_tokenizer(draw):
    return draw.choice(
        [
            *(pre.BertPreTokenizer, pre.Whitespace, pre.WhitespaceSplit, pre.UnicodeScripts),
            lambda: pre.ByteLevel(add_prefix_space=flip(draw), use_regex=flip(draw)),
            lambda: pre.Metaspace("▁", draw.choice(["always", "first", "never"]), flip(draw)),
            lambda: pre.Metaspace("▁", draw.choice(["always", "first"]), flip(draw)),
            lambda: pre.Split(Regex(draw.choice(PATTERNS)), draw.choice(BEHAVIORS), flip(draw)),
            lambda: pre.Split(draw.choice([" ", ". "]), draw.choice(BEHAVIORS)),
            lambda: pre.Punctuation(draw.choice(BEHAVIORS)),
            lambda: pre.Digits(flip(draw)),
            lambda: pre.CharDelimiterSplit(" "),
            lambda: pre.FixedLength(3),
        ]
    )()


def model(draw, words):
    """A model over most of the characters of `words`, and some of their substrings."""
    letters = sorted({letter for word in words for letter in word if draw.random() < 0.9})
    tokens, merges = dict.fromkeys(["<unk>", *letters]), []
    for word in words * 2:
        start = draw.randrange(len(word))
        middle = start + draw.randint(1, 2)
        left, right = word[start:middle], word[middle : middle + draw.randint(1, 2)]
        if left in tokens and right in tokens and left + right not in tokens:
            tokens[left + right] = None
            merges.append((left, right))
    kind = draw.choice(["bpe", "bpe", "wordpiece", "wordlevel", "unigram"])
    if kind == "unigram":
        return models.Unigram([(token, -draw.randint(4, 40) / 4) for token in tokens], 0)
    if kind == "wordpiece":
        tokens |= dict.fromkeys(f"##{token}" for token in list(tokens)[1:])
    if kind == "wordlevel":
        tokens |= dict.fromkeys(words)
    vocab = {token: id for id, token in enumerate(tokens)}
    if kind == "bpe":
        return models.BPE(vocab, merges, unk_token="<unk>", fuse_unk=flip(draw))
    return (models.WordPiece if kind == "wordpiece" else models.WordLevel)(vocab, unk_token="<unk>")


def post_processor(draw):
    specials = [("<s>", 1000), ("</s>", 1001)]
    return draw.choice(
        [
            lambda: None,
            lambda: processors.BertProcessing(*specials),
            lambda: processors.RobertaProcessing(*specials, flip(draw), flip(draw)),
            lambda: processors.ByteLevel(add_prefix_space=flip(draw), trim_offsets=flip(draw)),
            lambda: processors.TemplateProcessing("<s> $A", "$A </s> $B:1 </s>:1", specials),
        ]
    )()


def text(draw):
    fragments = [*CHARACTERS, *CHARACTERS, *ADDED, " bat", " sat", "'s"]
    return "".join(draw.choices(fragments, k=draw.choice([0, 1, 3, 8, 20, 60])))


def tokenizer(draw):
    normalize = norm.Sequence([normalizer(draw) for _ in range(draw.choice([0, 0, 1, 1, 2, 3]))])
    split = pre.Sequence([pre_tokenizer(draw) for _ in range(draw.choice([0, 1, 1, 1, 2, 3]))])
    samples = [normalize.normalize_str(text(draw)) for _ in range(8)]
    words = [word for sample in samples for word, _ in split.pre_tokenize_str(sample) if word]
    oracle = Tokenizer(model(draw, words))
    if len(normalize):
        oracle.normalizer = normalize
    oracle.pre_tokenizer = split
    if (processor := post_processor(draw)) is not None:
        oracle.post_processor = processor
    for content in draw.sample(ADDED, draw.choice([0, 0, 1, 2, 4])):
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        options = {flag: draw.random() < 0.3 for flag in flags}
        # tokenizers panics on these: a token of spaces after one that swallowed them, and a token
        # that normalizes to nothing.
        options["lstrip"] &= (
            not normalize.normalize_str(content).isspace() and not content.isspace()
        )
        options["normalized"] &= bool(normalize.normalize_str(content))
        oracle.add_tokens([AddedToken(content, **options)])
    return oracle
