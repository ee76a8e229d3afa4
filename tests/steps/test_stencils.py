"""Conversations that are filled into stencils come out just as if each were rendered."""

import json
import random
import warnings
from types import SimpleNamespace

import pyarrow as pa
import pytest

from arrowtok import AddedToken, ArrowtokError, TokenizeChat, Tokenizer
from arrowtok.tokenizer.chat import sandbox
from tests.steps import templates
from tests.steps import test_real_templates as real
from tests.steps.conversations import CONVERSATIONS, TOOLS, said
from tests.support import FIXTURES

pytestmark = pytest.mark.filterwarnings("ignore:The chat template leaves out")

WORDS = ["Yes", "it works", "é", "世界🙂", "a\n\nb", "12", "9175081750800000001", "None", "think>"]
TRAPS = ["<think>", "</think>", "<think>a</think>", "<|im_end|>", "[INST]", " [end]", "/no_think"]
TRAPS += ["<tool_response>", "</tool_response>", "\ufdd0", "\ufdd1", "\U000f0000", "\U000f0001"]
TRAPS += ["<|im_start|>assistant\n", "### assistant:\n", "<", "{", '"', "&", "\\", "\0"]
BLANKS = ["\n", " ", "\n\n", "\x1c", "\u3000"]
ROLES = [
    ["user", "assistant"],
    ["system", "user", "assistant"],
    ["user", "assistant", "user", "assistant"],
    ["user", "assistant", "user"],
    ["user", "assistant", "assistant"],
    ["user", "assistant", "tool", "assistant"],
]
OWN = {**templates.STYLES, "thinking": templates.THINKING}
EACH = "{%% for m in messages %%}[{{ m.role }}]%s<|im_end|>{%% endfor %%}"
COPYING = [
    "{{ m.content | trim }}",
    "{{ (' ' ~ m.content ~ 1).lstrip() }}",
    "{{ m.content.strip('\\n') | string | default('x') }}",
    "{{ m.content.replace('<think>', '') | replace('&', 'and') }}",
    "{{ m.content.split('</think>')[-1] }}",
    "{{ 'tag' if m.content.startswith('<') or m.content == 'None' }}{{ m.content or 'x' }}",
    "{% macro f(x) %} {{ x }} {% endmacro %}{{ f(m.content).rstrip() if m.content is string }}",
    "{{ ['', m.content] | join(' ') if m.content | length > 0 }}",
    "{% filter trim %} {{ m.content }}{% endfilter %}",
]
PEEKING = [
    "{{ m.content | upper }}",
    "{{ m.content | tojson }}",
    "{{ m.content | int }}{{ m.content }}",
    "{{ [m.content] | map('int') | first }}{{ m.content }}",
    "{{ 'a' if m.content | length is number }}{{ m.content }}",
    "{{ 'a' if m.content | length > 3 }}{{ m.content }}",
    "{{ m.content[:9] }}",
    "{{ m.content.strip('Y') }}",
    "{{ m.content.replace('\\n\\n', '\\n') }}",
    "{{ 'a' if m.content is lower }}{{ m.content }}",
    "{{ 'a' if m.content in 'Yes' }}{{ m.content }}",
    "{{ 'a' if m.content == messages[0].content }}{{ m.content }}",
    "{{ 'a' if ']Y' in '[]' ~ m.content }}{{ m.content }}",
    "{{ 'a' if '0' in m.content }}{{ m.content }}",
    "{{ '' | safe + m.content }}",
    "{{ '%s' % m.content | e }}",
    "{{ m.content }}{{ m.content }}",
    "{{ m.content if not loop.first }}",
    "{% set x %}{{ m.content }}{% endset %}{{ x.title() }}",
    "{% autoescape true %}{{ m.content }}{% endautoescape %}",
]


@pytest.fixture(scope="module")
def tok():
    tok = Tokenizer.from_pretrained(FIXTURES / "bpe", bos_token="<s>", eos_token="</s>")
    tok.add_tokens(templates.SPECIAL_TOKENS, special_tokens=True)
    return tok


@pytest.fixture
def rendered(monkeypatch):
    """The conversations that were rendered one by one."""
    rows, plain = [], TokenizeChat._marked_row

    def noting(step, setting, conversation):
        rows.append(conversation)
        return plain(step, setting, conversation)

    monkeypatch.setattr(TokenizeChat, "_marked_row", noting)
    return rows


def text(draw):
    parts = (
        draw.choice(TRAPS if draw.random() < 0.15 else WORDS) for _ in range(draw.randint(1, 3))
    )
    return "".join(parts).strip() if draw.random() < 0.98 else ""


def chats(draw, shapes=4, each=6):
    rows = []
    for roles in [ROLES[0], *draw.choices(ROLES, k=shapes - 1)]:
        ends = [[draw.choice(BLANKS) * (draw.random() < 0.2) for _ in "ab"] for _ in roles]
        rows += [
            [said(role, a + text(draw) + b) for role, (a, b) in zip(roles, ends, strict=True)]
            for _ in range(each)
        ]
    return draw.sample(rows, len(rows))


def outcome(work, batch):
    """Each row's text, spans and fault, or else the error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return [each.tolist() for each in work(batch)[:4]]
    except ArrowtokError as error:
        return str(error)


def assert_same(step, batch):
    """Compare the two ways, and again without each row that is refused."""
    while isinstance(expected := outcome(step._rendered, batch), str):
        assert outcome(step._marked, batch) == expected
        rows = [batch.slice(at, 1) for at in range(len(batch))]
        fine = [row for row in rows if not isinstance(outcome(step._rendered, row), str)]
        batch = pa.concat_batches([batch.slice(0, 0), *fine])
    assert outcome(step._marked, batch) == expected


def by_stencil(step, rows, rendered):
    """How many of the rows are not rendered."""
    rendered.clear()
    step._marked(pa.record_batch({"messages": rows}))
    return len(rows) - len(rendered)


def plain_chats():
    return [[said("user", f"Asked{n}"), said("assistant", f"Replied{n}\n")] for n in range(3)]


@pytest.mark.slow
@pytest.mark.parametrize("train_on", ["assistant", "last", "all"])
@pytest.mark.parametrize("form", [templates.tagged, templates.untagged])
@pytest.mark.parametrize("style", OWN)
def test_random_conversations(tok, style, form, train_on, rendered):
    draw = random.Random(f"{style}{form.__name__}{train_on}")
    options = {"train_on": train_on, "incomplete_rows": draw.choice(["error", "keep", "drop"])}
    step = TokenizeChat(
        tok, chat_template=form(OWN[style]), chat_template_kwargs={"cued": True}, **options
    )
    assert_same(step, pa.record_batch({"messages": chats(draw)}))
    assert by_stencil(step, plain_chats(), rendered) == 3


@pytest.mark.slow
@pytest.mark.heavy("trl")
@pytest.mark.parametrize("name", real.NAMES)
def test_real_templates(name):
    draw, source = random.Random(name), real.source(name)
    train_on = draw.choice(["assistant", "assistant", "last", "all"])
    step = TokenizeChat(real.pair()[0], chat_template=source, train_on=train_on)
    assert_same(step, pa.record_batch({"messages": chats(draw)}))


@pytest.mark.slow
@pytest.mark.parametrize("body", COPYING + PEEKING)
def test_only_a_template_that_copies_texts_has_stencils(tok, body, rendered):
    step = TokenizeChat(tok, chat_template=EACH % body, incomplete_rows="drop")
    assert_same(step, pa.record_batch({"messages": chats(random.Random(body), 2, 20)}))
    assert by_stencil(step, plain_chats(), rendered) == 3 * (body in COPYING)


def test_a_reply_that_goes_on_with_the_cue(tok, rendered):
    source = EACH % "{{ m.content }}" + "{{ '[assistant]<think>' if add_generation_prompt }}"
    step = TokenizeChat(tok, chat_template=source)
    rows = [[said("user", "Hi"), said("assistant", each)] for each in ("<think>a", "b", "c")]
    assert_same(step, pa.record_batch({"messages": rows}))
    assert by_stencil(step, rows, rendered) == 2


def test_a_question_that_ends_in_a_token_that_takes_whitespace(tok):
    tok = tok.__copy__()
    tok.add_tokens([AddedToken("<ask>", rstrip=True)])
    source = "{% for m in messages %}{{ m.content }}{{ '</s>' if loop.last }}{% endfor %}"
    rows = [[said("user", each), said("assistant", " So")] for each in ("a<ask>", "b", "c")]
    assert_same(TokenizeChat(tok, chat_template=source), pa.record_batch({"messages": rows}))


def test_the_date_is_not_kept(tok, monkeypatch):
    step = TokenizeChat(tok, chat_template="{{ strftime_now('%A') }}" + EACH % "{{ m.content }}")
    batch = pa.record_batch({"messages": plain_chats()})
    for day in ("Monday", "Tuesday"):
        now = SimpleNamespace(strftime=lambda _, day=day: day)
        monkeypatch.setattr(sandbox, "datetime", SimpleNamespace(now=lambda now=now: now))
        assert all(each.startswith(day) for each in step._marked(batch).texts.to_pylist())


@pytest.mark.parametrize("stored", ["structs", "large", "json", "each json"])
def test_every_way_to_store_messages(tok, stored, rendered):
    plain = plain_chats()
    weighted = [[*chat, said("assistant", "More", weight=n)] for chat in plain for n in (0, 1)]
    others = [CONVERSATIONS[name] for name in ("call", "reasoning", "call", "reasoning")]
    rows = [*others[:2], *plain, None, *weighted, *others[2:], *plain]
    column = pa.array(rows)
    if stored == "large":
        column = column.cast(pa.large_list(column.type.value_type))
    elif stored == "json":
        column = pa.array([row and json.dumps(row) for row in rows], pa.json_())
    elif stored == "each json":
        texts = pa.array([row and [*map(json.dumps, row)] for row in rows])
        column = texts.cast(pa.list_(pa.json_()))
    sides = {"tools": [None] * 17 + [json.dumps(TOOLS)] * 2, "system": [""] * 16 + ["Told"] * 3}
    batch = pa.record_batch({"messages": column} | {n: v[-len(rows) :] for n, v in sides.items()})
    options = {"tools_column": "tools", "system_column": "system"}
    step = TokenizeChat(tok, chat_template=templates.untagged(templates.CHATML), **options)
    assert_same(step, batch)
    assert_same(step, batch.slice(3))
    rendered.clear()
    step._marked(batch)
    assert len(rendered) == len(others) + 1 + 3


@pytest.mark.parametrize(
    ("keys", "options"),
    [(("from", "value"), {}), (("who", "says"), {"keys": {"role": "who", "content": "says"}})],
)
def test_other_dialects(tok, keys, options, rendered):
    turns = [[("human", f"Asked{n}"), ("gpt", f"Replied{n}")] for n in range(3)]
    rows = [[dict(zip(keys, turn, strict=True)) for turn in row] for row in turns]
    step = TokenizeChat(tok, **options)
    assert_same(step, pa.record_batch({"messages": rows}))
    assert by_stencil(step, rows, rendered) == 3


def test_a_name_that_is_not_unicode(tok):
    rows = [[asked | {"name": "\ud800"}, reply] for asked, reply in plain_chats()]
    step = TokenizeChat(tok, chat_template=EACH % "{{ m.name }}{{ m.content }}")
    with pytest.raises(ArrowtokError, match=r"row 1: character 6 is a lone surrogate"):
        step({"messages": [plain_chats()[0], *rows]})


def test_a_template_that_looks_for_a_very_long_word(tok):
    step = TokenizeChat(tok, chat_template=EACH % "{{ m.content.replace('x' * 10**6, '') }}")
    assert_same(step, pa.record_batch({"messages": plain_chats()}))


def test_an_error_names_the_row_of_the_batch(tok):
    rows = [*plain_chats(), [said("user", "Hi"), said("narrator", "So")]]
    with pytest.raises(ArrowtokError, match=r"(?i)row 3.*narrator"):
        TokenizeChat(tok)(pa.record_batch({"messages": rows}))
