import pytest

from tests.io.reading import shrink


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=["whole", "in pieces"])
def any_size(request, monkeypatch):
    if request.param == "in pieces":
        shrink(monkeypatch, unit=12, block=5)


@pytest.fixture
def small_sample(monkeypatch):
    """Take the schema from the first hundred bytes or so."""
    monkeypatch.setattr("arrowtok.io.files.SAMPLE_BYTES", 100)
    monkeypatch.setattr("arrowtok.io.files.LEAST_SAMPLE_BYTES", 100)
