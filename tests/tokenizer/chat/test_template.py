import pytest

from arrowtok import ArrowtokError
from tests.tokenizer.common import ours, theirs

CHAT = [
    {"role": "user", "content": "Does it work?"},
    {"role": "assistant", "content": "It works {{ well }}."},
    {"role": "user", "content": "Quiet?"},
    {"role": "assistant", "content": "Very"},
]
TAGGED = (
    "{% for m in messages %}{{ m.role }}: {% if m.role == 'assistant' %}{% generation %}"
    "{{ m.content + eos_token }}{% endgeneration %}{% else %}{{ m.content }}{% endif %}{% endfor %}"
)
TOOL = {"type": "function", "function": {"name": "boil"}}


@pytest.mark.parametrize("name", ["bpe", "HuggingFaceTB/SmolLM2-135M-Instruct"])
@pytest.mark.parametrize("conversation", [CHAT, [CHAT, CHAT[:2]]])
def test_as_transformers_does(name, conversation):
    for options in (
        {},
        {"tokenize": False, "add_generation_prompt": True},
        {"tokenize": False, "continue_final_message": True},
        {"return_dict": False, "truncation": True, "max_length": 9},
        {"padding": True, "tokenizer_kwargs": {"return_attention_mask": False}},
        {"chat_template": TAGGED, "return_assistant_tokens_mask": True, "padding": True},
        {"chat_template": "{{ tools|tojson }}{{ mood }}", "tools": [TOOL], "mood": "calm"},
        {"enable_thinking": False},
    ):
        expected = theirs(name).apply_chat_template(conversation, **options)
        assert ours(name).apply_chat_template(conversation, **options) == expected, options


def test_the_assistant_is_found_without_generation_tags():
    tok = ours("bpe")
    out = tok.apply_chat_template(CHAT, return_assistant_tokens_mask=True, return_tensors="np")
    spoken = out["input_ids"][out["assistant_masks"] == 1]
    assert tok.decode(spoken) == "It works {{ well }}.<|im_end|>Very<|im_end|>"


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("wordpiece", {}, "no chat template"),
        ("bpe", {"add_generation_promt": True}, "Did you mean 'add_generation_prompt'"),
        ("bpe", {"add_generation_prompt": True, "continue_final_message": True}, "cannot be used"),
        ("bpe", {"return_assistant_tokens_mask": True, "tokenize": False}, "needs tokenize"),
    ],
)
def test_refusals(name, options, cause):
    with pytest.raises(ArrowtokError, match=cause):
        ours(name).apply_chat_template(CHAT, **options)
