import socket
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from intentbench.core.errors import ChecksumError, UnavailableError
from intentbench.data.datasets import fetch
from intentbench.registry.datasets import Repository

CONTENT = b"text,intent\nhello,greet\n"
REPOSITORY = Repository(
    github="owner/repo", revision="a" * 40, sha256={"rows.csv": sha256(CONTENT).hexdigest()}
)


@pytest.fixture
def hosted(tmp_path):
    file = tmp_path / "owner/repo" / REPOSITORY.revision / "rows.csv"
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    return file


@pytest.fixture(params=["folder", "file URL", "HTTP"])
def host(request, hosted, tmp_path, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        origin = {"folder": str(tmp_path), "file URL": tmp_path.as_uri(), "HTTP": url}
        monkeypatch.setenv("INTENTBENCH_MIRROR", origin[request.param])
        yield
        server.shutdown()


def test_a_file_is_fetched_once(host, hosted):
    fetch(REPOSITORY, "rows.csv")
    hosted.unlink()

    assert fetch(REPOSITORY, "rows.csv").read_bytes() == CONTENT


def test_an_altered_copy_is_fetched_again(host):
    fetch(REPOSITORY, "rows.csv").write_bytes(CONTENT[:9])

    assert fetch(REPOSITORY, "rows.csv").read_bytes() == CONTENT


def test_a_wrong_checksum_is_refused_and_not_kept(host, hosted, cache):
    hosted.write_bytes(CONTENT + b"bye,leave\n")

    with pytest.raises(ChecksumError, match=r"rows\.csv: does not have the pinned checksum"):
        fetch(REPOSITORY, "rows.csv")
    assert not list((cache / "datasets").iterdir())


def test_a_missing_file_says_how_to_get_it(host, hosted):
    hosted.unlink()

    with pytest.raises(UnavailableError, match="set INTENTBENCH_MIRROR"):
        fetch(REPOSITORY, "rows.csv")


def test_an_unreachable_mirror_is_named_without_its_password(monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        monkeypatch.setenv("INTENTBENCH_MIRROR", f"http://me:hunter2@{address}")

        with pytest.raises(UnavailableError, match=f"from http://{address}: the host") as raised:
            fetch(REPOSITORY, "rows.csv")

    assert "hunter2" not in str(raised.value)


def test_others_may_read_a_download_as_they_may_any_new_file(host, hosted):
    assert fetch(REPOSITORY, "rows.csv").stat().st_mode == hosted.stat().st_mode
