"""The walk through docs/pretraining.md, with its own recipe and loop, on real text."""

import gzip
import json
import re
import sys
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset
import pytest
import tokenizers

from arrowtok import load
from tests.jobs.folders import in_child
from tests.support import ROOT, corpus_sample, hub_folder

PAGE = (ROOT / "docs/pretraining.md").read_text("utf-8")
RECIPE, LOOP = (re.search(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("toml", "py"))


def write_web(name, texts):
    rows = ({"text": text, "meta": {"score": len(text) % 6}} for text in texts)
    lines = "".join(json.dumps(row) + "\n" for row in rows) + '{"text": "torn\n'
    Path("web", name).write_bytes(gzip.compress(lines.encode()))
    return {text for text in texts if len(text) % 6 >= 3}


def documents(folder):
    return [tuple(row["input_ids"].tolist()) for row in load(folder)]


def stamps(pattern):
    return {path: path.stat().st_mtime_ns for path in Path().glob(pattern)}


def global_batches(ranks, first_step, last_step):
    """What the page's loop is given, by real ranks."""
    import torch

    def train(rank):
        def train_on(step, inputs, targets):
            shares = [inputs.clone() for _ in range(ranks)]
            torch.distributed.all_gather(shares, inputs.contiguous())
            seen[step] = torch.cat(shares).tolist()
            if step == last_step:
                raise StopIteration

        torch.set_num_threads(1)
        store, seen = Path(f"store-{ranks}-{first_step}").absolute().as_uri(), {}
        torch.distributed.init_process_group("gloo", store, rank=rank, world_size=ranks)
        with pytest.raises(StopIteration):
            exec(LOOP, {"first_step": first_step, "train_on": train_on})
        torch.distributed.destroy_process_group()
        Path(f"seen-{rank}.json").write_text(json.dumps(seen))

    with in_child(lambda: train(0)) as one, in_child(lambda: ranks > 1 and train(1)) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    return json.loads(Path("seen-0.json").read_text())


@pytest.mark.slow
@pytest.mark.heavy("torch")
def test_from_raw_corpora_to_a_training_loop(arrowtok, monkeypatch):
    model = hub_folder("openai-community/gpt2")
    oracle = tokenizers.Tokenizer.from_file(str(Path(model, "tokenizer.json")))
    web, code, books = (
        corpus_sample(name, rows)
        for name, rows in (("english", 900), ("code", 150), ("multilingual", 40))
    )
    for name in ("web", "books"):
        Path(name).mkdir()
    texts = {"web": write_web("b.jsonl.gz", web[:500]) | write_web("c.jsonl.gz", web[300:700])}
    table = pa.table({"content": code * 2, "license": ["mit", "gpl", "bsd"] * 100})
    pyarrow.dataset.write_dataset(
        table, "code", format="parquet", partitioning=["license"], partitioning_flavor="hive"
    )
    texts["code"] = {text for number, text in enumerate(code) if number % 3 != 1}
    texts["books"] = {text.replace("\r", "") for text in books}
    for number, text in enumerate(sorted(texts["books"])):
        Path(f"books/{number}.txt").write_bytes(text.encode())
    Path("pretrain.toml").write_text(RECIPE.replace("openai-community/gpt2", str(model)))

    def check(shares):
        source_of = {}
        for name, own in texts.items():
            expected = [(*each.ids, 50256) for each in oracle.encode_batch(sorted(own))]
            assert sorted(documents(f"blend-sources/{name}")) == sorted(expected)
            source_of |= dict.fromkeys(expected, name)
        tokens = Counter()
        for ids in documents("blend"):
            tokens[source_of[ids]] += len(ids)
        assert {name: count / 10_000_000 for name, count in tokens.items()} == pytest.approx(
            dict(zip(texts, shares, strict=True)), abs=0.01
        )

    arrowtok("run pretrain.toml")
    check([0.6, 0.3, 0.1])

    parts = stamps("blend-sources/*/part-*")
    texts["web"] |= write_web("a.jsonl.gz", web[600:])
    arrowtok("run pretrain.toml --append")
    check([0.6, 0.3, 0.1])
    assert parts.items() < (parts := stamps("blend-sources/*/part-*")).items()

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    assert global_batches(2, 0, 9) | global_batches(1, 10, 19) == global_batches(1, 0, 19)

    arrowtok("run pretrain.toml --set sources.books.weight=60 --overwrite")
    check([0.4, 0.2, 0.4])
    assert parts == stamps("blend-sources/*/part-*")
