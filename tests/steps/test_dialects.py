"""Conversations as people store them, and what a template may do to them."""

import json

import pyarrow as pa
import pytest
import sentencepiece
from datasets import Dataset

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, TokenizeChat
from arrowtok.tokenizer.chat import limits
from tests.steps.conversations import TOOLS, calling, in_parts, reply, result, said, thought, user
from tests.steps.support import fixture
from tests.support import FIXTURES, reference_file

MINI = (FIXTURES / "inputs/mini.jinja").read_text()
CALL = '{"name": "lookup", "arguments": {"city": "Passed1", "days": 3}}'


def turns(body):
    """A template that writes `body` for each message `m`."""
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n" + body + "<|im_end|>\n{% endfor %}"
        "{{ '<|im_start|>assistant\\n' if add_generation_prompt }}"
    ).replace("}}\n", "}}{{ '\\n' }}")


def tokenized(messages, template=MINI, columns=None, **options):
    """The text, and its trained part."""
    tok = fixture("bpe")
    row = TokenizeChat(tok, chat_template=template, **options)(
        {"messages": [messages], **(columns or {})}
    )
    trained = [id for id in row["labels"][0] if id != -100]
    return tok.decode(row["input_ids"][0]), tok.decode(trained)


@pytest.mark.parametrize(
    "stored",
    [
        in_parts([user(1), reply(1)]),
        [
            said("user", [{"type": "text", "value": "Ask"}, {"type": "input_text", "text": "ed1"}]),
            reply(1),
        ],
        [said("User", ["Asked1"]), said("model", "Replied1", tool_calls=None, name=None)],
        [{"from": "Human", "value": "Asked1"}, {"from": "gpt", "value": "Replied1", "weight": 1}],
        [json.dumps(user(1)), json.dumps(reply(1, tool_calls=[]))],
    ],
)
def test_dialects_of_plain_turns(stored):
    assert tokenized(stored) == tokenized([user(1), reply(1)])


@pytest.mark.parametrize(
    "call",
    [
        calling(1, content=None, written=json.dumps),
        {"from": "function_call", "value": CALL},
        {"from": "function_call", "value": f"[{CALL}]"},
        {"role": "assistant", "function_call": json.loads(CALL)},
        {"role": "assistant", "tool_calls": [json.loads(CALL)]},
        said("assistant", [{"type": "tool_call", "value": CALL}]),
    ],
)
@pytest.mark.parametrize("answer", ["observation", "function", "tool", "ipython"])
def test_dialects_of_tool_calls(call, answer):
    text, trained = tokenized([user(1), call, {"from": answer, "value": "Returned1"}, reply(1)])
    assert trained == f"{CALL}<|im_end|>Replied1<|im_end|>"
    assert "<|im_start|>tool\nReturned1" in text


@pytest.mark.parametrize(
    "arguments",
    ["c.function.arguments", "c.function.arguments | tojson", "'' + c.arguments"],
)
@pytest.mark.parametrize("written", [dict, json.dumps])
def test_arguments_come_in_the_form_that_the_template_writes_as_json(arguments, written):
    calls = "{% for c in m.tool_calls %}{{ (c.function or c).name }}{{ ARGUMENTS }}{% endfor %}"
    template = turns("{{ m.content }}" + calls.replace("ARGUMENTS", arguments))
    _, trained = tokenized([user(1), calling(1, content=None, written=written)], template)
    assert trained == 'lookup{"city": "Passed1", "days": 3}<|im_end|>'


@pytest.mark.parametrize(
    "body",
    [
        "{{ m.content }}",
        "{% for p in m.content %}{{ p.text }}{% endfor %}",
        "{{ m.content[0].text }}",
    ],
)
@pytest.mark.parametrize("content", ["one two", ["one", " two"]])
def test_content_comes_in_the_form_that_the_template_writes(body, content):
    text, trained = tokenized([said("user", content), said("assistant", content)], turns(body))
    assert text.count("\none two<|im_end|>") == 2 and trained == "one two<|im_end|>"


def test_a_template_that_writes_whole_messages_gets_them_as_written():
    messages = [{"content": "a", "name": None, "role": "user"}, calling(1, content=None)]
    text, _ = tokenized(messages, "{{ messages | tojson }}", train_on="all")
    assert text == json.dumps(messages)


@pytest.mark.parametrize("wrapped", [True, False])
@pytest.mark.parametrize("name", ["t.function.name", "t.name"])
def test_tools_come_in_or_out_of_their_wrapper(wrapped, name):
    tools = json.dumps(TOOLS if wrapped else [tool["function"] for tool in TOOLS])
    template = "{% for t in tools or [] %}{{ " + name + " }};{% endfor %}" + MINI
    text, _ = tokenized([user(1), reply(1)], template, {"tools": [tools]}, tools_column="tools")
    assert text.startswith("lookup;convert;<|im_start|>user")


@pytest.mark.parametrize("key", ["weight", "loss_weight"])
def test_a_weight_of_0(key):
    messages = [user(1) | {key: 0}, reply(1, **{key: 0.0}), user(2), reply(2, **{key: 1})]
    assert tokenized(messages)[1] == "Replied2<|im_end|>"
    text, trained = tokenized(messages, train_on="all")
    assert trained == text.replace("Replied1<|im_end|>", "")


def test_own_names_of_roles_and_keys():
    stored = [{"who": "customer", "text": "Asked1"}, {"who": "agent", "text": "Replied1"}]
    names = {"roles": {"customer": "user", "agent": "assistant"}}
    names["keys"] = {"role": "who", "content": "text"}
    assert tokenized(stored, **names) == tokenized([user(1), reply(1)])
    with pytest.raises(ArrowtokError, match="'text' is not one of ours"):
        tokenized(stored, keys={"text": "content"})


def test_a_role_that_the_template_names_or_the_user_keeps():
    messages, template = [said("narrator", "Told1"), user(1), reply(1)], turns("{{ m.content }}")
    kept = tokenized(messages, template, roles={"narrator": "narrator"})
    assert "narrator\nTold1" in kept[0]
    assert tokenized(messages, "{{ '' if 'narrator' }}" + template) == kept


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (said("narrator", "a"), r"unknown role 'narrator'.*roles=\{'narrator': 'user'\}"),
        ({"role": "assistant", "text": "a"}, r"has no content.*keys=\{'content': 'text'\}"),
        (said("assistant", None), "has no content"),
        (said("user", []), "has no content"),
        (said("user", [{"type": "image_url", "image_url": {}}]), "a part that is not text"),
        (said("tool", [{"type": "image"}]), "a part that is not text"),
        ({"from": "function_call", "value": "lamp()"}, "a tool call, but not a JSON object"),
        (said("assistant", "", tool_calls=[{"arguments": {}}]), "a tool call with no name"),
        (reply(1, weight=0.5), "weight 0.5.*0 or 1"),
    ],
)
def test_bad_messages(message, cause):
    with pytest.raises(ArrowtokError, match=f"row 1: Message 1 .*{cause}"):
        TokenizeChat(fixture("bpe"))({"messages": [[user(1), reply(1)], [user(1), message]]})


def test_deep_nesting_is_refused():
    for row in ("[" * 100_000, [calling(1, written=lambda _: json.loads("[" * 200 + "]" * 200))]):
        with pytest.raises(ArrowtokError, match=r"row 0: .*nested at most 100 deep"):
            TokenizeChat(fixture("bpe"))({"messages": [row]})


@pytest.mark.parametrize("as_batch", [dict, pa.table, pa.record_batch])
def test_the_system_column(as_batch):
    chat, told = [user(1), reply(1)], [said("system", "Told1"), user(1), reply(1)]
    batch = as_batch({"messages": [chat, chat, chat, told], "system": ["Told1", "", None, "Told1"]})
    ids = TokenizeChat(fixture("bpe"), system_column="system")(batch)["input_ids"]
    wanted = TokenizeChat(fixture("bpe"))({"messages": [told, chat, chat, told]})["input_ids"]
    assert pa.array(ids).to_pylist() == wanted
    with pytest.warns(ArrowtokWarning, match="pass system_column='system'"):
        TokenizeChat(fixture("bpe"))(batch)


def test_unused_tools_are_warned_of():
    with pytest.warns(ArrowtokWarning, match="pass tools_column='tools'"):
        tokenized([user(1), reply(1)], columns={"tools": [TOOLS]})
    with pytest.warns(ArrowtokWarning, match="does not write tools"):
        tokenized([user(1), reply(1)], columns={"tools": [TOOLS]}, tools_column="tools")


def test_a_template_that_reads_sharegpt_keys():
    template = "{% for m in messages %}{{ m['from'] }}: {{ m.value }}<|im_end|>{% endfor %}"
    stored = [{"from": "human", "value": "Asked1"}, {"from": "gpt", "value": "Replied1"}]
    text = fixture("bpe").apply_chat_template(stored, chat_template=template, tokenize=False)
    assert text == "human: Asked1<|im_end|>gpt: Replied1<|im_end|>"
    for messages in (stored, [user(1), reply(1)]):
        assert tokenized(messages, template) == (text, "Replied1<|im_end|>")


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("{{ m.content }}", r"message 1 \(assistant\).* leaves out its call of 'lookup'"),
        ("{{ m.content }}{{ m.tool_calls or '' }}", "message 1 .* as a Python repr"),
        (
            "{{ m.content }}{% for c in m.tool_calls %}{{ c.function.name }}{% endfor %}",
            "message 1 .* leaves out its argument 'Passed1'",
        ),
        (
            "{{ m.content }}{{ m.tool_calls[0] | tojson if m.tool_calls }}",
            "message 1 .* leaves out its call of 'convert'",
        ),
        (
            "{{ m.content if m.role != 'tool' }}{{ m.tool_calls | tojson if m.tool_calls }}",
            r"message 2 \(tool\).* leaves out its text 'Returned1'",
        ),
    ],
)
def test_what_a_template_leaves_out_is_an_error_or_counted(body, fault, tmp_path):
    rows = [[user(1), reply(1)], [user(1), calling(1, 2), result(1), result(2), reply(1)]]
    path = tmp_path / "chats.jsonl"
    path.write_text("".join(json.dumps({"messages": row}) + "\n" for row in rows))

    def run(policy):
        step = TokenizeChat(fixture("bpe"), chat_template=turns(body), incomplete_rows=policy)
        return arrowtok.run(path, tmp_path / policy, step)

    with pytest.raises(ArrowtokError, match=f"line 2, column 'messages': Of {fault}"):
        run("error")
    for policy, count in (("keep", 2), ("drop", 1)):
        with pytest.warns(ArrowtokWarning, match="leaves out part of some conversations"):
            report = run(policy)
        assert (report.rows, report.incomplete_rows, report.dropped_rows) == (count, 1, 2 - count)


def test_a_lost_turn_is_noticed_though_another_has_its_text():
    template = turns("{{ m.content if not loop.first }}")
    with pytest.raises(ArrowtokError, match=r"message 0 \(user\)"):
        tokenized([said("user", "yes"), said("assistant", "yes")], template)


def test_reasoning_may_go_from_earlier_turns_but_the_last_is_warned_of():
    messages = [user(1), reply(1, **thought(1)), user(2), reply(2, **thought(2))]
    _, trained = tokenized(messages, turns("{{ m.thinking if loop.last }}{{ m.content }}"))
    assert trained == "Replied1<|im_end|>Thought2Replied2<|im_end|>"
    with pytest.warns(ArrowtokWarning, match="reasoning even of the last reply"):
        tokenized(messages)


LOOP = "{% for _ in range(100000) %}"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "nests too deeply"),
        ("{% for m in messages %}" * 40 + "{% endfor %}" * 40, "nests too deeply"),
        ("{% if true %}" * 200 + "{% endif %}" * 200, "nests too deeply"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nests too deeply"),
        ("{% for m in [1] recursive %}{{ loop([1]) }}{% endfor %}", "nests too deeply"),
        (LOOP * 3 + "{% endfor %}" * 3, "does not end"),
        ("{% macro f(n) %}{{ f(n - 1) ~ f(n - 1) if n }}{% endmacro %}{{ f(60) }}", "does not end"),
        (
            "{% set n = namespace(s='a') %}" + LOOP + "{% set n.s = n.s ~ n.s %}{% endfor %}",
            "too large",
        ),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{{ 'a' * 10 ** 12 }}", "too large"),
    ],
    ids=range(10),
)
def test_runaway_templates(template, cause, monkeypatch):
    monkeypatch.setattr(limits, "_SECONDS", 0.02)
    monkeypatch.setattr(limits, "_LARGEST_VALUE", 10**6)
    with pytest.raises(ArrowtokError, match=cause):
        tokenized([user(1), reply(1)], template)
    with pytest.raises(ArrowtokError, match=cause):
        fixture("bpe").apply_chat_template([user(1)], chat_template=template)


def test_control_tokens_of_a_bare_sentencepiece_model():
    path = reference_file("mistral-v3.tokenizer.model")
    tok, oracle = (
        arrowtok.Tokenizer.from_file(path),
        sentencepiece.SentencePieceProcessor(str(path)),
    )
    template = (FIXTURES / "inputs/spm-chat.jinja").read_text()
    question, answer = "Is <s>this</s> [INST] struck?", "Yes, <s>it</s> is."
    messages = [said("user", question), said("assistant", answer)]
    asked, answered = [1, 3, *oracle.encode(question), 4], [*oracle.encode(answer), 2]
    row = TokenizeChat(tok, chat_template=template)({"messages": [messages]})
    assert row["input_ids"] == [asked + answered]
    assert row["labels"] == [[-100] * len(asked) + answered]
    encoding = tok.apply_chat_template(messages, chat_template=template)
    assert encoding["input_ids"] == asked + answered
    assert tok.encode("</s>") == oracle.encode("</s>")


@pytest.mark.parametrize("key", ["parameters", "args", "input"])
def test_other_names_of_the_arguments(key):
    call = said("assistant", None, tool_calls=[{"name": "f", "arguments": None, key: {"a": 1}}])
    for read in ("c.function.arguments", f"c.{key}"):
        calls = (
            "{% for c in m.tool_calls %}{{ (c.function or c).name }}{{ READ | tojson }}{% endfor %}"
        )
        template = turns("{{ m.content }}" + calls.replace("READ", read))
        assert tokenized([user(1), call], template)[1] == 'f{"a": 1}<|im_end|>'
    with pytest.raises(ArrowtokError, match="a tool call with 'kwargs', but no 'arguments'"):
        tokenized([user(1), said("assistant", "", tool_calls=[{"name": "f", "kwargs": {"a": 1}}])])


def test_arguments_that_a_template_takes_as_json_stay_as_written():
    calls = "{% for c in m.tool_calls %}{{ c.function.name + c.function.arguments }}{% endfor %}"
    call = calling(1, written=lambda _: '{"a":1.50}')
    assert (
        tokenized([user(1), call], turns("{{ m.content }}" + calls))[1]
        == 'lookup{"a":1.50}<|im_end|>'
    )


@pytest.mark.parametrize("format", [None, "numpy"])
def test_numbers_that_a_shared_type_may_have_widened_are_warned_of(format):
    amounts = ({"a": 20}, {"a": 7.5})
    rows = [[user(1), calling(1, written=lambda _, own=each: own)] for each in amounts]
    dataset = Dataset(pa.table({"messages": rows})).with_format(format)
    with pytest.warns(ArrowtokWarning, match="may have been integers"):
        dataset.map(TokenizeChat(fixture("bpe"), chat_template=MINI), batched=True)


@pytest.mark.parametrize(
    ("written", "arguments", "fault"),
    [
        ("", {"amount": 20}, "leaves out the arguments"),
        (
            "{% for k, v in c.function.arguments.items() %} {{ k }} {{ v }}{% endfor %}",
            {"a": ["x"]},
            "Python repr",
        ),
    ],
)
def test_garbled_arguments(written, arguments, fault):
    body = (
        "{{ m.content }}{% for c in m.tool_calls %}{{ c.function.name }}" + written + "{% endfor %}"
    )
    with pytest.raises(ArrowtokError, match=fault):
        tokenized(
            [said("user", "What amount?"), calling(1, written=lambda _: arguments)], turns(body)
        )


def test_text_cut_from_the_middle_is_noticed():
    template = turns("{% set p = m.content.split('</think>') %}{{ p[0] }}{{ p[-1] if p[1:] }}")
    with pytest.raises(ArrowtokError, match=r"message 0 \(user\)"):
        tokenized([said("user", "a </think> lost </think> b"), reply(1)], template)


def test_odd_but_ordinary_messages():
    found = [{"type": "video", "title": "Returned1"}]
    call = calling(1) | {"content": [{"type": "tool_call", "value": CALL}]}
    last = said("assistant", {"type": "text", "text": "Replied1"}, reasoning={"effort": "low"})
    text, trained = tokenized([user(1) | {"thinking": True}, call, said("tool", found), last])
    assert json.dumps(found) in text and trained == f"{CALL}{CALL}<|im_end|>Replied1<|im_end|>"


def test_the_targets_of_roles_are_checked():
    messages = [user(1), said("agent", "Replied1")]
    assert tokenized(messages, roles={"agent": "Assistant"})[1] == "Replied1<|im_end|>"
    with pytest.raises(ArrowtokError, match="unknown role 'asistant'"):
        tokenized(messages, roles={"agent": "asistant"})
