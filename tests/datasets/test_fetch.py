"""`fetch mnist`, against a server on loopback."""

import gzip
import hashlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from eigendigits.datasets import fetch
from tests.support.commands import cli
from tests.support.dataset_files import write_idx
from tests.support.servers import free_port


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, small, monkeypatch):
    """A folder with a small MNIST, whose checksums stand in for the real ones."""
    folder = write_idx(tmp_path / "mirror", "train", small.x_train, small.y_train)
    write_idx(folder, "t10k", small.x_test, small.y_test)
    sums = {f.stem: hashlib.md5(gzip.decompress(f.read_bytes())) for f in sorted(folder.iterdir())}
    monkeypatch.setattr(fetch, "MD5", {name: md5.hexdigest() for name, md5 in sums.items()})
    return folder


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_real_files_pass_their_checksums(data, url, tmp_path):
    (tmp_path / "real").symlink_to(data / "mnist")
    fetched = cli("fetch", "mnist", "--url", f"{url}/real", "--out", tmp_path / "out", "--json")
    assert len(fetched.json["files"]) == 4


def test_fetched_files_can_be_evaluated_and_are_not_fetched_twice(mirror, url, tmp_path):
    assert cli("fetch", "mnist", "--url", f"{url}/mirror", "--out", tmp_path / "out").status == 0
    assert cli("evaluate", tmp_path / "out", "--json").json["total"] == 300
    assert cli("fetch", "mnist", "--url", f"{url}/gone", "--out", tmp_path / "out").status == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-30]), "wrong checksum"),
        (lambda file: file.write_bytes(gzip.compress(b"other")), "wrong checksum"),
        (lambda file: file.unlink(), "answered 404"),
    ],
)
def test_a_bad_download_is_named_and_leaves_nothing_of_itself(mirror, url, tmp_path, spoil, cause):
    first, second, *_ = sorted(mirror.iterdir())
    spoil(second)
    run = cli("fetch", "mnist", "--url", f"{url}/mirror", "--out", tmp_path / "out")
    assert run.status == 2
    assert second.name in run.err
    assert cause in run.err
    assert [file.name for file in (tmp_path / "out").iterdir()] == [first.name]


def test_a_server_that_is_down_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    run = cli("fetch", "mnist", "--url", f"http://127.0.0.1:{free_port()}", "--out", tmp_path)
    assert run.status == 2
    assert "error: cannot download" in run.err
