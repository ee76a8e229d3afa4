import json
import random
import re

import pytest
from transformers.models.speecht5.number_normalizer import EnglishNumberNormalizer

from arrowtok.normalizers import EnglishNumbers
from tests.normalizers.oracle import ours
from tests.support import reference_file

# What transformers gets wrong: a zero, a comma outside one group of thousands, a point outside a
# fraction of one or two digits that ends a word, a range, or two currency symbols.
DEFECT = re.compile(
    r"(?<![\d])0+(?!\d)|\d,\d|\.\d{3}|(?<!\d)\.\d|[^\W\d]\d+\.\d|\.\d+[^\W\d]|\d[%$€₫]-|[$€][€₫]"
)


def spelled(text):
    return EnglishNumbers()([text])[0].as_py()


def test_reference_rows():
    lines = reference_file("speecht5-numbers.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["status"] in ("ok", "quirk")]
    texts = EnglishNumbers()([row["text"] for row in rows]).to_pylist()
    assert texts == [row["reference"] for row in rows]


def test_equals_transformers_wherever_that_is_right():
    rng, reference = random.Random(0), EnglishNumberNormalizer()
    texts = ["".join(rng.choices("00112359２.,-%$€₫   a_½\n:", k=9)) for _ in range(20_000)]
    texts = [text for text in texts if not DEFECT.search(text)]
    texts += [str(rng.randrange(1, 10 ** rng.randint(1, 36))) for _ in range(500)]
    texts += [f"{symbol}{rng.randrange(1000, 10**6):,}" for symbol in reference.currency_symbols]
    assert len(texts) > 8000
    assert EnglishNumbers()(texts).to_pylist() == list(map(reference, texts))


def test_grouped_digits_read_as_ungrouped_ones():
    rng = random.Random(0)
    numbers = [rng.randrange(10 ** rng.randint(1, 40)) for _ in range(300)]
    grouped = EnglishNumbers()([f"{number:,}" for number in numbers])
    assert grouped == EnglishNumbers()(list(map(str, numbers)))


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("I have 0 apples.", "I have zero apples."),
        ("$0.99", "zero point nine nine dollars"),
        ("0.00 at 7:00", "zero at seven:zero"),
        ("$1,000,000", "one million dollars"),
        ("12,00,005", "one million two hundred thousand five"),
        ("1,2,3", "one,two,three"),
        ("1234,5", "one thousand two hundred and thirty four,five"),
        ("€3,05", "three euros,zero five"),
        ("0,125", "zero,one hundred and twenty five"),
        ("1,000,2", "one,zero zero zero,two"),
        ("2.005", "two point zero zero five"),
        ("1.000.050", "one point zero zero zero.zero five zero"),
        ("1.5x v2.5 v1.2.3", "1.5x v2.5 v1.2.3"),
        ("1,200km", "1200km"),
        (".5 -.25 $.99", "point five minus point two five point nine nine dollars"),
        ("No.5 ...5", "No.five ...five"),
        ("5%-10%", "five percent-ten percent"),
        ("5€-9€", "five€-nine€"),
        ("$€5", "$five euros"),
        ("1" + "0" * 35 + "2", "one" + " zero" * 35 + " two"),
    ],
)
def test_no_value_is_lost_or_changed(text, right):
    assert spelled(text) == right


def test_words_have_the_offsets_of_their_whole_quantity():
    [(text, offsets)] = ours(EnglishNumbers(), ["é  -€２1%!"])
    words = "minus twenty one percent euros"
    assert text == f"é {words}!"
    assert offsets == [(0, 1), (1, 2), *[(3, 8)] * len(words), (8, 9)]


def test_long_runs():
    assert spelled("7" * 300_000) == " ".join(["seven"] * 300_000)
    assert spelled("1," * 200_000) == "one," * 200_000
