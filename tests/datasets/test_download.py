import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from stemnist_neuro import STEMNIST, InputError
from tests.datasets.files import zip_folder


@pytest.fixture
def mirror(layout, tmp_path, monkeypatch):
    """Point STEMNIST at a zip on a loopback server."""
    (tmp_path / "site").mkdir()
    archive = zip_folder(layout, tmp_path / "site" / "data.zip")
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(STEMNIST, "url", f"http://127.0.0.1:{server.server_port}/data.zip")
    monkeypatch.setattr(STEMNIST, "file_sha256", hashlib.sha256(archive.read_bytes()).hexdigest())
    yield archive
    server.shutdown()
    server.server_close()


def test_it_is_downloaded_once(mirror, tmp_path):
    assert len(STEMNIST(tmp_path / "data", train=None)) == 140
    assert (tmp_path / "data/STEMNIST/STEMNIST Dataset.zip").read_bytes() == mirror.read_bytes()
    mirror.unlink()
    assert len(STEMNIST(tmp_path / "data", train=None)) == 140


def test_a_mismatch_shows_both_hashes_and_keeps_nothing(mirror, tmp_path):
    mirror.write_bytes(b"a login page")
    with pytest.raises(InputError, match=STEMNIST.file_sha256) as refusal:
        STEMNIST(tmp_path / "data")
    assert hashlib.sha256(b"a login page").hexdigest() in str(refusal.value)
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def test_a_failed_download_says_where_to_get_and_put_the_file(mirror, tmp_path):
    mirror.unlink()
    with pytest.raises(InputError, match=f"get it from {STEMNIST.url} and save it as {tmp_path}"):
        STEMNIST(tmp_path / "data")


def test_the_users_own_zip_is_taken_under_any_name(mirror, tmp_path):
    (tmp_path / "data").mkdir()
    mine = shutil.move(mirror, tmp_path / "data" / "mine (1).zip")
    assert len(STEMNIST(mine, train=None)) == len(STEMNIST(mine.parent, train=None)) == 140
