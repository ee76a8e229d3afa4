import re

import pytest

import arrowtok
from tests.support import ROOT

MANUAL = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))


@pytest.mark.parametrize(
    "name", [name for name in arrowtok.__all__ if name not in arrowtok.HOMES and name.islower()]
)
def test_a_module_shows_only_documented_names(name):
    module = getattr(arrowtok, name)
    assert dir(module) == sorted(module.__all__)
    assert [each for each in dir(module) if not re.search(rf"[`.]{each}\b", MANUAL)] == []
