import os
import shutil
import subprocess
import sys

import datasets
import pytest

from arrowtok import ArrowtokError, ArrowtokWarning
from arrowtok.io.listing import covers
from tests.io.reading import refusal_of, rows_of, source_of, texts_of


@pytest.fixture
def data(write, tmp_path, monkeypatch):
    for name in ("b", "a", "sub/c", ".hidden/x", "._a"):
        write(f"data/{name}.txt", name)
    write("data/README.md", "about")
    write("data/_SUCCESS", "")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("data", ["a", "b", "sub/c"]),
        ("data/", ["a", "b", "sub/c"]),
        ("data/*.txt", ["a", "b"]),
        ("data/**/*.txt", ["a", "b", "sub/c"]),
        ("data/**", ["a", "b", "sub/c"]),
        ("**/[acs]*[bt]", ["a", "sub/c"]),
        ("data/s*", ["sub/c"]),
        ("*/*/?.txt", ["sub/c"]),
        ("data/[b].txt", ["b"]),
        ("data/.hidden/*", [".hidden/x"]),
        (["data/sub", "data/b.txt", "data/a.txt"], ["sub/c", "b", "a"]),
    ],
)
def test_files_folders_and_globs(data, inputs, expected):
    assert texts_of(inputs) == expected


@pytest.mark.parametrize("pattern", ["", "/*", "/**", "/**/*.txt"])
def test_folders_that_start_with_an_underscore_are_not_read(write, tmp_path, pattern):
    for name in ("_key=1/a", "_part1", "_temporary/0/b", "c", "d/_temporary/e"):
        write(f"in/{name}.txt", name)
    assert texts_of(f"{tmp_path}/in{pattern}") == ["_key=1/a", "_part1", "c"]
    write("in/_mine/f.txt", "f")
    with pytest.warns(ArrowtokWarning, match=r"1 folder.*in/_mine, are not read"):
        assert len(texts_of(f"{tmp_path}/in{pattern}")) == 3


def test_an_underscore_folder_is_read_when_it_is_named(write, tmp_path):
    write("in/d/_temporary/0/a.txt", "a")
    for name in ("d/_temporary", "d/_temporary/*", "*/_temporary", "**/_t*/*/*.txt"):
        assert texts_of(f"{tmp_path}/in/{name}") == ["a"]
        assert covers(f"{tmp_path}/in/{name}", f"{tmp_path}/in/d/_temporary/0/b.txt")
    assert not covers(f"{tmp_path}/in", f"{tmp_path}/in/_out/b.txt")
    assert "holds no data files" in refusal_of(tmp_path / "in")


def test_a_name_with_glob_characters_is_a_name(write, tmp_path):
    for name in ("a[1].txt", "a1.txt", "d[1]/x.txt", "d1/x.txt", "a::b.txt"):
        write(name, name)
    for name in ("a[1].txt", "a::b.txt"):
        assert texts_of(tmp_path / name) == [name]
    assert texts_of(tmp_path / "d[1]") == texts_of(tmp_path / "d[1]/*.txt") == ["d[1]/x.txt"]


def test_links_are_followed(data, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/one.txt").symlink_to(data / "a.txt")
    (tmp_path / "links/two").symlink_to(data / "sub")
    assert texts_of("links") == texts_of("links/**/*.txt") == ["a", "sub/c"]
    (tmp_path / "links/broken.txt").symlink_to("nowhere")
    assert "broken.txt" in refusal_of("links")
    assert "broken.txt" in refusal_of("links/*.txt")


@pytest.mark.parametrize(
    ("inputs", "options", "expected"),
    [
        ("nothing.txt", {}, "There is no file or folder nothing.txt"),
        ("data/*.csv", {}, "No file matches data/*.csv"),
        ([], {}, "No input"),
        (5, {}, "not int"),
        (["data", "data/a.txt"], {}, "a.txt twice"),
        ("data/README.md", {}, "Pass input_format"),
        ("nowhere://a.txt", {}, "nowhere"),
        ("data", {"delimiter": ";"}, "delimiter does not apply to text files"),
        ("data", {"delimiter": ";;"}, "one ASCII character"),
        ("data", {"encoding": "utf-9"}, "no text encoding 'utf-9'"),
        ("data", {"encoding": "hex"}, "no text encoding 'hex'"),
        ("data", {"input_columns": "text"}, "a list of column names"),
        ("data", {"input_format": "xml"}, "input_format must be"),
    ],
)
def test_refusals(data, inputs, options, expected):
    assert expected in refusal_of(inputs, **options)


def test_no_file_of_a_folder_is_left_out_in_silence(data, write):
    write("data/notes.md", "notes")
    with pytest.warns(ArrowtokWarning, match="notes.md"):
        assert texts_of(data) == ["a", "b", "sub/c"]
    write("data/more.csv", "text\nmore")
    with pytest.warns(ArrowtokWarning):
        assert "several formats" in refusal_of(data)
        assert texts_of(data, input_format="csv") == ["more"]


def test_a_folder_without_extensions(write):
    folder = write("wiki/wiki_00", '{"text": "a"}').parent
    assert texts_of(folder, input_format="jsonl") == ["a"]


@pytest.mark.parametrize("marker", ["UNFINISHED.parquet", "UNFINISHED.arrow"])
@pytest.mark.parametrize("inputs", ["data", "data/sub", "data/sub/c*.txt", "data/sub/c.txt"])
def test_an_unfinished_job_is_refused(data, write, marker, inputs):
    write(f"data/sub/{marker}", "")
    assert "sub is the output of a job that has not finished" in refusal_of(inputs)


def test_save_to_disk(tmp_path):
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    train = datasets.Dataset.from_dict({"text": list("abcde"), "label": [0, 1, 0, 1, 0]}, features)
    datasets.DatasetDict(train=train).save_to_disk(tmp_path, num_shards={"train": 3})
    datasets.load_from_disk(tmp_path / "train").map(lambda row: {"text": "in a cache file"})
    assert rows_of(tmp_path / "train") == train.to_list()
    assert datasets.Features.from_arrow_schema(source_of(tmp_path / "train").schema) == features
    assert "Name the folder of one: train" in refusal_of(tmp_path)


@pytest.mark.parametrize("size", [10, 5 << 20])
def test_the_fingerprint_tells_which_file_changed(data, tmp_path, size):
    (data / "b.txt").write_bytes(b"x" * size)
    os.utime(data / "b.txt", (1, 1))
    before, portable = source_of(data).fingerprint(), source_of(data).fingerprint(portable=True)
    assert list(before) == ["a.txt", "b.txt", "sub/c.txt"]
    copy = shutil.copytree(data, tmp_path / "copy", copy_function=shutil.copy)
    assert source_of(copy).fingerprint(portable=True) == portable
    (data / "b.txt").write_bytes(b"x" * (size // 2) + b"y" + b"x" * (size // 2 - 1))
    after = source_of(data).fingerprint()
    assert [name for name in before if before[name] != after[name]] == ["b.txt"]


def test_a_file_that_grows_after_planning(data):
    source = source_of(data / "a.txt")
    (data / "a.txt").write_text("a\nmore")
    with pytest.raises(ArrowtokError, match="has changed since"):
        list(source.read(source.units[0]))


@pytest.mark.slow
def test_importing_sources_is_light():
    code = (
        "import sys, arrowtok.io.inputs; print({'datasets', 'numba', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_second_way_into_a_folder_does_not_repeat_its_rows(tmp_path):
    (tmp_path / "v2").mkdir()
    (tmp_path / "v2/a.txt").write_text("a")
    (tmp_path / "latest").symlink_to("v2")
    for inputs in (tmp_path, [tmp_path / "v2", tmp_path / "v2/../v2/a.txt"]):
        assert "a.txt twice (also as " in refusal_of(inputs)
