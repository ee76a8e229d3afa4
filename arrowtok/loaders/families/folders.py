"""Recognising a family's folder, as transformers or PaddleNLP writes it."""

from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.loaders import sentencepiece
from arrowtok.loaders.families import distilbert, ernie_m, paddle, speecht5, wav2vec2
from arrowtok.loaders.folder import TokenizerFolder
from arrowtok.loaders.overrides import BERT_FIELDS

# The keywords of `from_pretrained` that a family follows when it builds its pipeline.
OWN_KEYWORDS = {
    "distilbert": tuple(BERT_FIELDS),
    "erniem": ("do_lower_case",),
    **dict.fromkeys(("llama", "mistral", "mixtral", "t5", "mt5"), ("legacy",)),
    **dict.fromkeys(wav2vec2.KINDS, ("do_lower_case", "target_lang", "word_delimiter_token")),
}


def family_of(folder: TokenizerFolder) -> str:
    """The folder's `tokenizer_class`, which older PaddleNLP keeps under another key."""
    old_name = str(folder.config.get("init_class", "")).removesuffix("Tokenizer").lower()
    return old_name or folder.tokenizer_class


def recognise(folder: TokenizerFolder, config: Json) -> Definition | None:
    """Load the folder of a named family or of a SentencePiece model.

    None for any other, and for one that has a tokenizer.json.
    """
    if "tokenizer.json" in folder:
        return None
    kind = family_of(folder)
    if kind == "speecht5":
        return speecht5.define(sentencepiece.model_in(folder), config)
    if kind == "erniem":
        limit = {"model_max_length": folder.json("config.json").get("max_position_embeddings")}
        model = sentencepiece.model_in(folder)
        return ernie_m.define(folder.path("vocab.txt"), model, limit | config)
    if kind == "distilbert" and "vocab.txt" in folder:
        by_paddle = paddle.is_own_config(config)
        return distilbert.define(folder.path("vocab.txt"), config, split_symbols=by_paddle)
    if kind in wav2vec2.KINDS and "vocab.json" in folder:
        return wav2vec2.define(folder.json("vocab.json"), config)
    if sentencepiece.model_names(folder) and not {"vocab.txt", "vocab.json"} & set(folder.names):
        return sentencepiece.of_folder(folder, config)
    return None
