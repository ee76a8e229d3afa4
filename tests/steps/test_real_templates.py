"""Every chat template that TRL ships, on conversations of every ordinary shape."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
import transformers

from arrowtok import ArrowtokError, TokenizeChat
from arrowtok.tokenizer import as_tokenizer
from tests.steps.conversations import CONVERSATIONS, TOOLS, calling, in_parts, reply, result, user
from tests.support import FIXTURES

pytestmark = [
    pytest.mark.slow,
    pytest.mark.heavy("trl"),
    pytest.mark.filterwarnings("ignore:The chat template (leaves out the reas|does not write too)"),
]

_TRL = find_spec("trl")
FOLDER = Path(_TRL.origin).parent / "chat_templates" if _TRL else Path("missing")
NAMES = sorted(path.stem for path in FOLDER.glob("*.jinja")) or ["none"]
ORIGINALS = [name for name in NAMES if not name.endswith("_training")]
OTHERS_WORDS = re.compile(r"(?:Asked|Told|Returned)\d")
OWN_WORDS = re.compile(r"(?:Replied|Passed|Thought)\d")
WORDS_THAT_MUST_STAY = re.compile(r"(?:Asked|Told|Returned|Replied|Passed)\d")
TAG = r"<[^<>\s'\"{}]+>|\[/?[A-Z_]+\]"


def source(name):
    return (FOLDER / f"{name}.jinja").read_text()


@cache
def pair():
    """Our tokenizer and the oracle, with every template's tags as tokens."""
    oracle = transformers.AutoTokenizer.from_pretrained(FIXTURES / "bpe")
    oracle.add_special_tokens({"bos_token": "<s>", "eos_token": "</s>"})
    oracle.add_tokens(sorted({tag for name in NAMES for tag in re.findall(TAG, source(name))}))
    return as_tokenizer(oracle), oracle


@cache
def step(name):
    return TokenizeChat(pair()[0], chat_template=source(name), tools_column="tools")


def tools_for(messages):
    return TOOLS if any("tool_calls" in message for message in messages) else None


def tokenized(name, messages):
    """The row's text, and each run of trained tokens as text."""
    row = step(name)({"messages": [messages], "tools": [tools_for(messages)]})
    ids, runs = row["input_ids"][0], [[]]
    for label in row["labels"][0]:
        runs.append([]) if label == -100 else runs[-1].append(label)
    return pair()[1].decode(ids), [pair()[1].decode(run) for run in runs if run]


def rendered_by_transformers(name, messages):
    """The text, or None unless the template takes the messages as they are and writes them all."""
    try:
        text = pair()[1].apply_chat_template(
            messages, tools_for(messages), chat_template=source(name), tokenize=False
        )
    except Exception:
        return None
    is_whole = {*WORDS_THAT_MUST_STAY.findall(json.dumps(messages))} <= {
        *re.findall(r"[A-Z][a-z]+\d", text)
    }
    return text if is_whole and not re.search(r"'(city|type)':|\"type\": \"text\"", text) else None


@pytest.mark.parametrize("name", NAMES)
def test_the_assistant_is_trained_and_nobody_else(name):
    done = 0
    for shape, messages in CONVERSATIONS.items():
        theirs = rendered_by_transformers(name, messages)
        try:
            text, runs = tokenized(name, messages)
        except ArrowtokError as error:
            assert theirs is None, (shape, error)
            assert re.search("template (failed|leaves out)", str(error)), (shape, error)
            continue
        done += 1
        # In these two shapes, transformers gives many templates a form that they garble.
        if theirs is not None and not re.search("OpenAI|object", shape):
            # GLM's last turn gets the token that would open the next.
            assert re.sub(r"<\|(user|observation)\|>$", "", text) == re.sub(
                r"<\|(user|observation)\|>$", "", theirs
            ), shape
        assert not OTHERS_WORDS.search("".join(runs)), shape
        if "{% generation" not in source(name).replace("{%-", "{%"):
            assert OWN_WORDS.findall("".join(runs)) == OWN_WORDS.findall(text), shape
    assert done >= 6


@pytest.mark.parametrize("name", [name for name in ORIGINALS if f"{name}_training" in NAMES])
def test_what_is_trained_agrees_with_the_tagged_twin(name):
    if "endgeneration" in source(name):
        assert tokenized(name, CONVERSATIONS["one turn"])[1]  # Its own tags decide.
        return
    compared = 0
    for shape, messages in CONVERSATIONS.items():
        try:
            ours, twins = (tokenized(each, messages) for each in (name, f"{name}_training"))
        except ArrowtokError:
            continue
        if ours[0] == twins[0]:
            compared += 1
            # They differ in blanks, and in whether a cue to think is the prompt's or the reply's.
            plain = [re.sub(r"\s|</?think>", "", "".join(runs)) for _, runs in (ours, twins)]
            assert plain[0] == plain[1], shape
    assert compared or rendered_by_transformers(name, CONVERSATIONS["one turn"]) != (
        rendered_by_transformers(f"{name}_training", CONVERSATIONS["one turn"])
    )


@pytest.mark.parametrize("name", ORIGINALS)
def test_every_dialect_gives_one_text(name):
    plain = CONVERSATIONS["system"][1:]
    speakers = {"user": "human", "assistant": "gpt"}
    sharegpt = [{"from": speakers[each["role"]], "value": each["content"]} for each in plain]
    assert tokenized(name, sharegpt) == tokenized(name, plain)
    texts = [re.sub(r"\s", "", tokenized(name, each)[0]) for each in (plain, in_parts(plain))]
    assert texts[0] == texts[1]
    stored = CONVERSATIONS["call as OpenAI stores it"]
    parsed = [stored[0], CONVERSATIONS["call"][1] | {"content": None}, *stored[2:]]
    if rendered_by_transformers(name, CONVERSATIONS["call"]):
        assert tokenized(name, stored) == tokenized(name, parsed)


@pytest.mark.parametrize("name", NAMES)
def test_a_reply_of_weight_0_is_not_trained(name):
    question, first, *rest = CONVERSATIONS["system"][1:]
    _, both = tokenized(name, [question, first, *rest])
    assert tokenized(name, [question, first | {"weight": 0}, *rest])[1] == both[1:]
    assert tokenized(name, [question, first, rest[0], rest[1] | {"weight": 0}])[1] == both[:1]


@pytest.mark.parametrize(
    ("name", "shape", "endings"),
    [
        ("cohere2", "one turn", ["Replied1<|END_RESPONSE|><|END_OF_TURN_TOKEN|>"]),
        ("glm4_7", "call", ["</tool_call><|observation|>", "Replied1<|user|>", "Replied2<|user|>"]),
        ("glm5", "call last", ["</tool_call><|observation|>"]),
        ("gptoss", "call", ["3}<|call|>", "Replied1<|end|>", "Replied2<|return|>"]),
        ("gemma4", "call", ["<tool_call|><|tool_response>", "Replied1<turn|>", "Replied2<turn|>"]),
        ("mistral_large_4", "consecutive replies", ["Replied2</s>", "Replied3</s>"]),
    ],
)
def test_the_token_that_stops_generation_is_trained(name, shape, endings):
    runs = tokenized(name, CONVERSATIONS[shape])[1]
    assert [run[-len(end) :] for run, end in zip(runs, endings, strict=True)] == endings


@pytest.mark.parametrize("name", ["glm4moe", "gemma4", "qwen3", "nemotron_3_nano"])
@pytest.mark.parametrize(
    "beside",
    [{"content": "<think>\n\n</think>\n\n"}, {"content": "\n", "reasoning_content": "\n\n"}],
)
def test_every_call_of_a_long_conversation_is_trained(name, beside):
    rounds = [each for n in range(80) for each in (calling(n, **beside), result(n))]
    trained = "".join(tokenized(name, [user(1), *rounds, reply(1)])[1])
    assert trained.count("Passed") == 80 and "Returned" not in trained
