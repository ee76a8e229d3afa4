"""Recognising a family's folder, as transformers or PaddleNLP writes it."""

from arrowtok.core.definition import Definition
from arrowtok.loaders import sentencepiece
from arrowtok.loaders.config import read_config
from arrowtok.loaders.families import distilbert, ernie_m, paddle, speecht5
from arrowtok.loaders.folder import TokenizerFolder


def recognise(folder: TokenizerFolder) -> Definition | None:
    """Load the folder of a named family or of a SentencePiece model.

    None for any other, and for one that has a tokenizer.json.
    """
    if "tokenizer.json" in folder:
        return None
    config = read_config(folder)
    old_name = str(config.get("init_class", "")).removesuffix("Tokenizer").lower()
    kind = old_name or folder.tokenizer_class
    if kind == "speecht5":
        return speecht5.define(sentencepiece.model_in(folder), config)
    if kind == "erniem":
        limit = {"model_max_length": folder.json("config.json").get("max_position_embeddings")}
        model = sentencepiece.model_in(folder)
        return ernie_m.define(folder.path("vocab.txt"), model, limit | config)
    if kind == "distilbert" and "vocab.txt" in folder:
        by_paddle = paddle.is_own_config(config)
        return distilbert.define(folder.path("vocab.txt"), config, split_symbols=by_paddle)
    if sentencepiece.model_names(folder) and not {"vocab.txt", "vocab.json"} & set(folder.names):
        return sentencepiece.of_folder(folder)
    return None
