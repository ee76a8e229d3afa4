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
@pytest.mark.newest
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


def test_continuing_the_reasoning_stops_before_the_content():
    chat = [{"role": "assistant", "reasoning_content": "Let me see", "content": "No"}]
    source = "<think>{{ messages[0].reasoning_content }}</think>{{ messages[0].content }}"
    options = {"continue_final_message": "reasoning_content", "tokenize": False}
    text = ours("bpe").apply_chat_template(chat, chat_template=source, **options)
    assert text == "<think>Let me see"


@pytest.mark.slow
@pytest.mark.parametrize("stored", ["reasoning_content", "thinking", "reasoning"])
@pytest.mark.parametrize("read", ["reasoning_content", "thinking|trim"])
def test_continuing_a_named_field(stored, read):
    chat = [CHAT[0], {"role": "assistant", stored: "Let me see ", "content": "No", "note": "A"}]
    source = "{% for m in messages %}<{{ m.READ }}>{{ m.content }}({{ m.note }}){% endfor %}"
    options = {"chat_template": source.replace("READ", read), "tokenize": False}
    for field in (stored, "reasoning_content", "content", "note"):
        expected = theirs("bpe").apply_chat_template(chat, continue_final_message=field, **options)
        assert (
            ours("bpe").apply_chat_template(chat, continue_final_message=field, **options)
            == expected
        )


def test_get_chat_template():
    tok = ours("bpe")
    tok.chat_template = {"default": "{{ 1 }}", "tool_use": "{{ 2 }}", "rag": "{{ 3 }}"}
    for arguments in ((), ("rag",), ("{{ 4 }}",), (None, [TOOL]), (None, [])):
        assert tok.get_chat_template(*arguments) == tok.to_transformers().get_chat_template(
            *arguments
        )
    with pytest.raises(ArrowtokError, match="no chat template"):
        ours("wordpiece").get_chat_template()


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
        ("bpe", {"continue_final_message": "reasoning_content"}, "under 'reasoning_content'"),
        ("bpe", {"return_assistant_tokens_mask": True, "tokenize": False}, "needs tokenize"),
    ],
)
def test_refusals(name, options, cause):
    with pytest.raises(ArrowtokError, match=cause):
        ours(name).apply_chat_template(CHAT, **options)
