import fsspec
import pytest

from arrowtok import ArrowtokError, Pack, Tokenize, run
from arrowtok.jobs.inspection import Inspection
from tests.jobs.folders import contents, oracle_ids, tokenizer
from tests.servers import s3_bucket, s3_endpoint

__all__ = ["s3_bucket", "s3_endpoint"]

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


def stored(address):
    system, root = fsspec.url_to_fs(address)
    system.invalidate_cache()
    return {path.removeprefix(f"{root}/"): system.cat_file(path) for path in system.find(root)}


def without_locks(folder):
    return {name: data for name, data in contents(folder).items() if "/locks/" not in name}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"format": "parquet"}, {"format": "megatron", "shuffle": True}], ids=str
)
def test_a_bucket_gets_the_bytes_of_a_local_folder(data, tmp_path, s3_bucket, options):
    steps, out = [Tokenize(tokenizer()), Pack(64)], f"{s3_bucket}/some/out[1]"
    report = run(data, tmp_path / "local", steps, **options)
    run(data, out, steps, **options, shard=(1, 3))
    assert any(name.startswith("UNFINISHED") for name in stored(out))
    assert run(data, out, steps, **options, num_proc=2) == report
    assert stored(out) == without_locks(tmp_path / "local")
    assert Inspection(out).problems() == []


@pytest.mark.slow
def test_from_bucket_to_bucket_with_refusals_and_overwrite(data, s3_bucket):
    system, _ = fsspec.url_to_fs(s3_bucket)
    inputs, out = f"{s3_bucket}/out-source/reviews.parquet", f"{s3_bucket}/out"
    system.put_file(str(data), inputs)
    with pytest.raises(ArrowtokError, match="holds something else"):
        run(inputs, s3_bucket, Tokenize(tokenizer()))
    run(inputs, out, Tokenize(tokenizer()), limit=150)
    system.pipe_file(f"{out}/README.md", b"mine")
    with pytest.raises(ArrowtokError, match="format was 'parquet'"):
        run(inputs, out, Tokenize(tokenizer()), limit=150, format="arrow")
    report = run(inputs, out, Tokenize(tokenizer()), limit=150, format="arrow", overwrite=True)
    assert {name for name in stored(out) if name[0] != "."} == {"README.md", *report.files}
    assert Inspection(out).head(2)["input_ids"].to_pylist() == oracle_ids()[:2]


def test_a_mistyped_bucket_is_not_created(data, s3_bucket):
    with pytest.raises(ArrowtokError, match=r"Cannot use the folder .*bucket does not exist"):
        run(data, f"{s3_bucket}x/out", Tokenize(tokenizer()))
    assert not fsspec.filesystem("s3").exists(f"{s3_bucket}x")
