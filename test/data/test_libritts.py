import hashlib
import http.server
import importlib
import io
import shutil
import tarfile
import threading
from contextlib import suppress
from pathlib import Path

import layouts
import pytest
import stages

from espnet_pgpt import InputError
from espnet_pgpt.data.corpora import libritts
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.utils import downloads


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return layouts.write_libritts(tmp_path_factory.mktemp("corpus"), "LibriTTS_R")


def test_the_papers_splits_in_kaldis_order(copy, tmp_path):
    stages.run("prepare_libritts", copy.parent, tmp_path)
    sizes = [len(read_table(tmp_path / name / "wav.scp")) for name in ("train", "dev", "test")]
    assert sizes == [7, 4, 4]
    pairs = list(read_table(tmp_path / "train/utt2spk").items())
    assert pairs == sorted(pairs) == sorted(pairs, key=lambda pair: pair[::-1])
    assert (
        read_table(tmp_path / "train/text")["19_7_000001_000000"] == '"' + layouts.clips("en")[0][0]
    )


def test_failed_restorations_are_never_trained_on(copy, tmp_path):
    def trained(root):
        stages.run("prepare_libritts", root, tmp_path / "data")
        return "1919_7_000001_000001" in read_table(tmp_path / "data/train/text")

    root = shutil.copytree(copy, tmp_path / "libritts-r")
    assert not trained(root)
    packed = (root / f"{libritts.FAILURES}.tar.gz").rename(tmp_path / "lists.tar")
    with pytest.raises(InputError, match="lists of the clips not to train on"):
        trained(root)
    shutil.unpack_archive(packed, tmp_path, filter="data")
    assert not trained(root)
    assert trained(root.rename(tmp_path / "LibriTTS"))  # whose clip is the original


@pytest.fixture
def mirror(copy, monkeypatch):
    """Serves the copy's archives on loopback, but at most `limit` bytes of one at a time."""
    monkeypatch.setattr(libritts, "BYTES_AN_HOUR", 1)
    monkeypatch.setattr(downloads, "RETRIES", 0)
    monkeypatch.setattr(importlib.import_module("gdown.download"), "CHUNK_SIZE", 100)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    files = {path.name: path.read_bytes() for path in copy.glob("*.tar.gz")}
    for subset in filter(Path.is_dir, copy.iterdir()):
        with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz", compresslevel=1) as tar:
            tar.add(subset, f"LibriTTS_R/{subset.name}")
        files[f"{subset.name.replace('-', '_')}.tar.gz"] = stream.getvalue()
    sums = (f"{hashlib.md5(content).hexdigest()}  {name}\n" for name, content in files.items())
    files["md5sum.txt"] = "".join(sums).encode()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "0").strip("bytes=-"))
            size = len(whole := files[self.path.removeprefix("/141/")])
            self.server.starts.append(start)
            self.send_response(206 if start else 200)
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
            body = whole[start:]
            self.send_header("Content-Length", len(body))
            self.end_headers()
            with suppress(ConnectionError):
                self.server.sent += self.wfile.write(body[: self.server.limit])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.limit, server.sent, server.starts = files, None, 0, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(folder, mirror, *options):
    arguments = ["--fetch_only", "--edition", "LibriTTS_R", "--mirror", mirror.url, *options]
    stages.run("prepare_libritts", folder, folder / "data", *arguments)


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_broken_download_goes_on_where_it_broke(copy, mirror, tmp_path):
    mirror.limit = 1000
    with pytest.raises(InputError, match="A rerun goes on"):
        fetch(tmp_path, mirror)
    mirror.limit = None
    fetch(tmp_path, mirror)
    assert contents(tmp_path / "LibriTTS_R") == contents(copy)
    assert max(mirror.starts) == 1000


def test_a_wrong_checksum_unpacks_nothing(mirror, tmp_path):
    mirror.files["dev_other.tar.gz"] += b"x"
    with pytest.raises(InputError, match="wrong checksum"):
        fetch(tmp_path, mirror)
    assert not list(tmp_path.rglob("dev?other*"))


def test_somebodys_copy_is_completed_only_on_request(copy, mirror, tmp_path):
    root = shutil.copytree(copy, tmp_path / "LibriTTS_R", ignore=shutil.ignore_patterns("dev-*"))
    fetch(tmp_path, mirror)
    assert mirror.sent == 0
    with pytest.raises(InputError, match="none of dev-clean, dev-other"):
        stages.run("prepare_libritts", root, tmp_path / "data")
    fetch(tmp_path, mirror, "--download")
    assert contents(root) == contents(copy)


def test_too_little_room_is_reported_first(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(libritts, "BYTES_AN_HOUR", 1e15)
    with pytest.raises(InputError, match="needs about"):
        fetch(tmp_path, mirror)
    assert mirror.sent == 0
