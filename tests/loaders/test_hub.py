import pytest
from huggingface_hub import constants, hf_hub_download

import arrowtok
from arrowtok import ArrowtokError, Tokenizer
from tests.loaders.hub_server import files_in, serving
from tests.support import FIXTURES, hub_folder

BPE, WORDPIECE = FIXTURES / "bpe", FIXTURES / "wordpiece"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving(monkeypatch, tmp_path / "cache") as server:
        yield server


def local(folder):
    return Tokenizer.from_pretrained(folder)


def test_only_the_files_that_are_used_are_downloaded(hub):
    unused = ["model.safetensors", "pytorch_model.bin", "vocab.txt", "spiece.model", "README.md"]
    hub.publish("org/model", files_in(WORDPIECE) | dict.fromkeys(unused, b"unused"))
    assert Tokenizer.from_pretrained("org/model") == local(WORDPIECE)
    assert sorted(hub.downloads) == ["tokenizer.json", "tokenizer_config.json"]


def test_nothing_is_downloaded_twice_though_etags_flip_and_commits_pass(hub):
    for number in range(6):
        hub.publish("org/model", files_in(BPE) | {"README.md": b"#" * number})
        assert Tokenizer.from_pretrained("org/model") == local(BPE)
    assert sorted(hub.downloads) == ["tokenizer.json", "tokenizer_config.json"]


def test_a_cached_tokenizer_costs_one_request(hub):
    hub.publish("org/model", BPE)
    Tokenizer.from_pretrained("org/model")
    hub.requests = 0
    Tokenizer.from_pretrained("org/model")
    assert hub.requests == 1


def test_revisions(hub):
    first = hub.publish("org/model", BPE)
    assert Tokenizer.from_pretrained("org/model") == local(BPE)
    hub.publish("org/model", WORDPIECE)
    hub.publish("org/model", BPE, revision="refs/pr/1")
    assert Tokenizer.from_pretrained("org/model") == local(WORDPIECE)
    assert Tokenizer.from_pretrained("org/model", revision=first) == local(BPE)
    assert Tokenizer.from_pretrained("org/model", revision="refs/pr/1") == local(BPE)
    with pytest.raises(ArrowtokError, match=r"org/model: It has no revision 'v2'"):
        Tokenizer.from_pretrained("org/model", revision="v2")


def test_subfolder_online_and_offline(hub):
    hub.publish("org/model", files_in(BPE) | files_in(WORDPIECE, "text/encoder/"))
    assert Tokenizer.from_pretrained("org/model", subfolder="text/encoder/") == local(WORDPIECE)
    with pytest.raises(ArrowtokError, match=r"org/model/other: It has no tokenizer\.json"):
        Tokenizer.from_pretrained("org/model", subfolder="other")
    hub.stop()
    assert Tokenizer.from_pretrained("org/model", subfolder="text/encoder") == local(WORDPIECE)


def test_token(hub):
    hub.publish("org/private", BPE)
    hub.token = "hf_made_up"
    with pytest.raises(ArrowtokError, match="If it is private, pass token="):
        Tokenizer.from_pretrained("org/private")
    assert Tokenizer.from_pretrained("org/private", token="hf_made_up") == local(BPE)


@pytest.mark.parametrize(
    ("outage", "cause"),
    [("stopped", "cannot be reached"), ("offline", "HF_HUB_OFFLINE"), ("failing", "status 503")],
)
def test_without_the_hub_the_cache_serves(hub, monkeypatch, tmp_path, outage, cause):
    tok = local(BPE)
    tok.chat_template = {"default": "{{ 1 }}", "tool_use": "{{ 2 }}"}
    tok.save_pretrained(tmp_path / "saved")
    hub.publish("org/model", tmp_path / "saved")
    assert Tokenizer.from_pretrained("org/model") == tok
    if outage == "stopped":
        hub.stop()
    elif outage == "offline":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    else:
        hub.failure = 503, ""
    assert Tokenizer.from_pretrained("org/model") == tok
    with pytest.raises(ArrowtokError, match=f"org/other: .* nor in the cache.*{cause}"):
        Tokenizer.from_pretrained("org/other")


@pytest.mark.parametrize("failure", [(403, ""), (403, "GatedRepo"), (401, "RepoNotFound")])
def test_when_the_hub_refuses_the_cache_serves_as_in_hf_hub_download(hub, failure):
    hub.publish("org/model", BPE)
    Tokenizer.from_pretrained("org/model")
    hub.failure = failure
    assert hf_hub_download("org/model", "tokenizer.json")
    assert Tokenizer.from_pretrained("org/model") == local(BPE)


def test_the_cache_serves_when_a_new_commit_is_listed_and_its_files_are_refused(hub):
    hub.publish("org/model", BPE)
    Tokenizer.from_pretrained("org/model")
    hub.publish("org/model", WORDPIECE)
    hub.gated = True
    assert Tokenizer.from_pretrained("org/model") == local(BPE)


def test_a_cache_without_the_tokenizer_does_not_hide_the_refusal(hub):
    hub.publish("org/model", files_in(BPE) | {"README.md": b"#"})
    hf_hub_download("org/model", "README.md")
    hub.gated = True
    with pytest.raises(ArrowtokError, match="org/model: It is gated"):
        Tokenizer.from_pretrained("org/model")


def test_cache_dir_and_local_files_only(hub, tmp_path):
    first = hub.publish("org/model", BPE)
    own = {"cache_dir": tmp_path / "own"}
    Tokenizer.from_pretrained("org/model", **own)
    hub.publish("org/model", WORDPIECE)
    hub.requests, own["local_files_only"] = 0, True
    assert hf_hub_download("org/model", "tokenizer.json", **own)
    assert Tokenizer.from_pretrained("org/model", **own) == local(BPE)
    assert Tokenizer.from_pretrained("org/model", revision=first, **own) == local(BPE)
    with pytest.raises(ArrowtokError, match=r"nor in the cache\. local_files_only is set"):
        Tokenizer.from_pretrained("org/model", local_files_only=True)
    assert hub.requests == 0
    Tokenizer.from_pretrained("org/model", cache_dir=own["cache_dir"])
    assert Tokenizer.from_pretrained("org/model", **own) == local(WORDPIECE)


def test_a_cache_dir_that_cannot_be_made(hub, tmp_path):
    hub.publish("org/model", BPE)
    (tmp_path / "file").touch()
    with pytest.raises(ArrowtokError, match=r"The cache cannot be used: .*file"):
        Tokenizer.from_pretrained("org/model", cache_dir=tmp_path / "file")


def test_force_download_repairs_the_cache_and_never_falls_back_on_it(hub, tmp_path):
    hub.publish("org/model", BPE)
    Tokenizer.from_pretrained("org/model")
    next(tmp_path.rglob("tokenizer.json")).write_text("damaged")
    hub.downloads.clear()
    assert Tokenizer.from_pretrained("org/model", force_download=True) == local(BPE)
    assert sorted(hub.downloads) == ["tokenizer.json", "tokenizer_config.json"]
    hub.failure = 503, ""
    with pytest.raises(ArrowtokError, match=r"force_download rules out the cache.*503"):
        Tokenizer.from_pretrained("org/model", force_download=True)


def test_unknown_and_gated_models(hub):
    with pytest.raises(ArrowtokError, match=r"org/typo: There is no such folder, and the Hub"):
        Tokenizer.from_pretrained("org/typo")
    hub.failure = 403, "GatedRepo"
    with pytest.raises(ArrowtokError, match="gated: ask for access"):
        Tokenizer.from_pretrained("org/gated")


@pytest.mark.parametrize("name", ["./missing", "/missing/folder", "a/b/c", "two words"])
def test_a_missing_path_is_not_sent_to_the_hub(hub, name):
    with pytest.raises(ArrowtokError, match=r"No such file|neither a folder nor a valid name"):
        Tokenizer.from_pretrained(name)
    assert hub.requests == 0


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("distilbert-base-uncased", "distilbert/distilbert-base-uncased"),
        ("distilbert-base-cased", "distilbert/distilbert-base-cased"),
        ("ernie-m-base", "PaddlePaddle/ernie-m-base"),
    ],
)
def test_short_names(hub, short, full):
    hub.publish(full, WORDPIECE)
    assert Tokenizer.from_pretrained(short) == local(WORDPIECE)


def test_a_file_over_the_limit_is_refused_before_its_download(hub):
    hub.publish("org/model", BPE)
    arrowtok.configure(max_tokenizer_bytes=2000)
    with pytest.raises(ArrowtokError, match=r"org/model/tokenizer\.json: .*limit of 2,000 bytes"):
        Tokenizer.from_pretrained("org/model")
    assert "tokenizer.json" not in hub.downloads


def test_the_real_hub():
    folder = hub_folder("distilbert/distilbert-base-uncased")
    assert Tokenizer.from_pretrained("distilbert-base-uncased") == local(folder)
