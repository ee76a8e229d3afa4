"""What PaddleNLP's tokenizers have in common."""

from arrowtok.core.component import Json
from arrowtok.loaders.config import named_roles

ROLES = {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}

# transformers writes one of these keys, whatever its version, and PaddleNLP none.
_TRANSFORMERS_KEYS = {"backend", "clean_up_tokenization_spaces", "special_tokens_map_file"}
_PADDLE_KEYS = {"init_class", "from_slow", "do_basic_tokenize"}


def wrote(config: Json) -> bool:
    return bool(_PADDLE_KEYS & config.keys()) and not _TRANSFORMERS_KEYS & config.keys()


def as_it_reads(config: Json) -> Json:
    """`config` with PaddleNLP's defaults, and without the flags of tokens, which it disregards."""
    roles = ROLES | named_roles(config)
    listed = {
        id: {"content": each["content"], "special": bool(each.get("special"))}
        | ({"special": True} if each["content"] in roles.values() else {})
        for id, each in (config.get("added_tokens_decoder") or {}).items()
    }
    return {"clean_up_tokenization_spaces": True, **config, **roles, "added_tokens_decoder": listed}
