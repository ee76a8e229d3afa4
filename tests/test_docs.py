"""The examples in the README and the manual run as written."""

import re
import shlex
import shutil

import pytest

from arrowtok.cli import main
from tests.support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")


def examples(page):
    """Python blocks, and `arrowtok` commands as lists of arguments, in order."""
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield code
            continue
        for command in re.split(r"\n|&&", code.replace("\\\n", " ")):
            if command.strip().startswith("arrowtok "):
                yield shlex.split(command, comments=True)[1:]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page))], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch):
    for folder in ("fixtures", "recipes"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("out"))
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__example__"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), namespace)
            continue
        with pytest.raises(SystemExit) as stop:
            main(example)
        assert stop.value.code == 0, example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in LINK.findall(BLOCK.sub("", page.read_text("utf-8"))):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
