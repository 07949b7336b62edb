"""Fetching corpora from a mirror."""

import hashlib
import http.client
import shutil
import tarfile
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.progress import progress

ATTEMPTS, TIMEOUT, MEGABYTE = 5, 60, 2**20


def continue_download(url: str, path: Path) -> None:
    start = path.stat().st_size if path.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={start}-"})
    with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
        resumed = response.status == http.HTTPStatus.PARTIAL_CONTENT
        megabytes = -(-(response.length or 0) // MEGABYTE)
        with path.open("ab" if resumed else "wb") as file, progress(megabytes, path.name) as bar:
            while block := response.read(MEGABYTE):
                file.write(block)
                bar.update()
        if response.length:
            raise ConnectionError("the connection closed early")


def download(url: str, path: Path, md5: str | None = None) -> None:
    """Fetch what `path` still lacks of `url`. A file with the wrong digest is deleted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for attempt in range(1, ATTEMPTS + 1):
        try:
            continue_download(url, path)
            break
        except (
            urllib.error.URLError,
            http.client.HTTPException,
            ConnectionError,
            TimeoutError,
        ) as error:
            if getattr(error, "code", None) == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                break  # it is all there
            if attempt == ATTEMPTS:
                raise InputError(
                    f"Cannot download {url}: {error}. A rerun goes on from here."
                ) from error
    with path.open("rb") as file:
        if md5 and hashlib.file_digest(file, "md5").hexdigest() != md5:
            path.unlink()
            raise InputError(
                f"{url} arrived with the wrong checksum. Run again, or try another mirror."
            )


def extract_folder(archive: Path, folder: str, target: Path) -> None:
    """Make `target` from the archive's `folder`, whole or not at all."""
    for leftover in archive.parent.glob("unpacking-*"):
        shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(dir=archive.parent, prefix="unpacking-") as scratch:
        with tarfile.open(archive, "r|gz") as tar:
            tar.extractall(scratch, filter="data")
        if not Path(scratch, folder).is_dir():
            raise InputError(f"{archive} does not hold {folder}.")
        Path(scratch, folder).rename(target)
