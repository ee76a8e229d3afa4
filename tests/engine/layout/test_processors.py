import json

import pyarrow as pa
import pytest
import tokenizers

import arrowtok
from arrowtok import processors
from tests.engine.layout.test_against_tokenizers import PROCESSORS
from tests.parity import ours_from, toy_oracle

BERT = processors.BertProcessing(("[E]", 31), ("[S]", 30))
TEMPLATE = processors.TemplateProcessing(
    single="< $A", pair="< $A $B:1", special_tokens=[("<", 32)]
)


@pytest.mark.parametrize("theirs", PROCESSORS, ids=lambda each: type(each).__name__)
def test_json_round_trip(theirs):
    description = json.loads(theirs.__getstate__())
    assert json.loads(json.dumps(processors.from_json(description)._to_json())) == description


@pytest.mark.parametrize("single", ["$", "$0 [S]:2", "$1", "[S] $a:3", ["[S]", "$A"], "G $A G"])
def test_templates_are_read_as_tokenizers_reads_them(single):
    specials = [("[S]", 1), {"id": "G", "ids": [2, 3], "tokens": ["x", "y"]}]
    theirs = tokenizers.processors.TemplateProcessing(single, special_tokens=specials)
    ours = processors.TemplateProcessing(single=single, special_tokens=specials)
    assert ours._to_json() == json.loads(theirs.__getstate__())


def test_alone_on_a_sliced_column():
    column = pa.array([[1], [2, 3], None, [], [4]])[1:]
    assert BERT(column).to_pylist() == [[30, 2, 3, 31], None, [30, 31], [30, 4, 31]]


def test_bert_twice_as_in_tokenizers():
    oracle = toy_oracle()
    bert = tokenizers.processors.BertProcessing(("[E]", 31), ("[S]", 30))
    oracle.post_processor = tokenizers.processors.Sequence([bert, bert])
    for texts in (["a"], ["a", "b"]):
        assert ours_from(oracle)(*texts)["input_ids"] == oracle.encode(*texts).ids


def test_a_second_template_wraps_the_first():
    assert processors.Sequence([TEMPLATE, TEMPLATE, BERT])([[7]]).to_pylist() == [
        [30, 32, 32, 7, 31]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"single": "[S] $A"}, "special_tokens lacks"),
        ({"single": "$B"}, r"must use \$A"),
        ({"pair": "$A"}, r"must use \$A and \$B"),
        ({"single": "$A:x"}, "not an item"),
        ({"single": "$A:200"}, "Type id 200"),
        ({"special_tokens": ["[S]"]}, "a token and its id"),
    ],
)
def test_refused_templates(options, message):
    with pytest.raises(arrowtok.ArrowtokError, match=message):
        processors.TemplateProcessing(**options)
