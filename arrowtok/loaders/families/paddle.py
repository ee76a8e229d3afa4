"""What PaddleNLP's tokenizers have in common."""

from arrowtok.core.component import Json
from arrowtok.loaders.class_defaults import BERT
from arrowtok.loaders.config import named_roles

# transformers writes one of these keys, whatever its version, and PaddleNLP none.
_TRANSFORMERS_KEYS = {"backend", "clean_up_tokenization_spaces", "special_tokens_map_file"}
_PADDLE_KEYS = {"init_class", "from_slow", "do_basic_tokenize"}


def is_own_config(config: Json) -> bool:
    """Whether PaddleNLP wrote this tokenizer_config.json."""
    return bool(_PADDLE_KEYS & config.keys()) and not _TRANSFORMERS_KEYS & config.keys()


def effective_config(config: Json) -> Json:
    """`config` as PaddleNLP reads it: with its defaults, and no token flags but `special`."""
    roles = {**BERT.special_tokens, **named_roles(config)}
    listed = {
        id: {"content": each["content"], "special": bool(each.get("special"))}
        | ({"special": True} if each["content"] in roles.values() else {})
        for id, each in (config.get("added_tokens_decoder") or {}).items()
    }
    return {"clean_up_tokenization_spaces": True, **config, **roles, "added_tokens_decoder": listed}
