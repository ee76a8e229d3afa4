"""What transformers' tokenizer classes assume where a folder's files say nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from arrowtok.core.definition import Side


@dataclass(frozen=True)
class ClassDefaults:
    """One class's default special tokens and settings."""

    special_tokens: Mapping[str, str] = field(default_factory=dict)
    type_ids: bool = False
    padding_side: Side | None = None
    # The pipeline that the class builds around its vocabulary files, where arrowtok has it too.
    pipeline: Literal["bert", "gpt2", "roberta"] | None = None


def _roles(**spellings: str) -> dict[str, str]:
    return {f"{role}_token": spelling for role, spelling in spellings.items()}


_END = "<|endoftext|>"
_BRACKETED = _roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_SENTENCE = _roles(bos="<s>", eos="</s>", unk="<unk>")
_FAIRSEQ = _SENTENCE | _roles(sep="</s>", cls="<s>", pad="<pad>", mask="<mask>")
_DEBERTA = _BRACKETED | _roles(bos="[CLS]", eos="[SEP]")
_ENDS = _roles(bos=_END, eos=_END, unk=_END)

BERT = ClassDefaults(_BRACKETED, type_ids=True, pipeline="bert")
GPT2 = ClassDefaults(_ENDS, pipeline="gpt2")

# By `TokenizerFolder.tokenizer_class`: the names of classes, and of the model types that use them.
_GROUPS = {
    "bert convbert electra layoutlm megatronbert mobilebert nomicbert squeezebert": BERT,
    "distilbert": replace(BERT, type_ids=False),
    "gpt2 codegen gptj gptneo phi": GPT2,
    "roberta bart led longformer": ClassDefaults(_FAIRSEQ, pipeline="roberta"),
    "xlmroberta camembert mbart nllb": ClassDefaults(_FAIRSEQ),
    "albert": ClassDefaults(_DEBERTA | _roles(unk="<unk>", pad="<pad>")),
    "bigbird": ClassDefaults(_BRACKETED | _SENTENCE | _roles(pad="<pad>")),
    "clip": ClassDefaults(_ENDS | _roles(bos="<|startoftext|>", pad=_END)),
    "cohere": ClassDefaults(
        _roles(bos="<BOS_TOKEN>", eos="<|END_OF_TURN_TOKEN|>", unk="<UNK>", pad="<PAD>")
        | _roles(sep="<SEP>", cls="<CLS>", mask="<MASK_TOKEN>"),
        padding_side="left",
    ),
    "deberta debertav2": ClassDefaults(_DEBERTA, type_ids=True),
    "gemma": ClassDefaults(
        _roles(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>"),
        padding_side="left",
    ),
    "gptneox": ClassDefaults(_ENDS | _roles(pad="<|padding|>")),
    "llama codellama": ClassDefaults(_SENTENCE, padding_side="left"),
    "mpnet": ClassDefaults(_FAIRSEQ | _roles(unk="[UNK]")),
    "openaigpt": ClassDefaults(_roles(unk="<unk>")),
    "pegasus": ClassDefaults(_roles(eos="</s>", unk="<unk>", pad="<pad>", mask="<mask_2>")),
    "qwen2": ClassDefaults(_roles(eos=_END, unk=_END, pad=_END)),
    "t5 mt5": ClassDefaults(_roles(eos="</s>", unk="<unk>", pad="<pad>")),
    "whisper": ClassDefaults(_ENDS),
    "xlnet": ClassDefaults(_FAIRSEQ | _roles(sep="<sep>", cls="<cls>"), padding_side="left"),
}
BY_CLASS = {name: defaults for names, defaults in _GROUPS.items() for name in names.split()}
