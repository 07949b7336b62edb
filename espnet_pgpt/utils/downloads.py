"""Fetching archives. gdown resumes, tries again, and gets past Google Drive's confirmation page."""

import hashlib
import shutil
import tarfile
import tempfile
from pathlib import Path

from filelock import FileLock

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.progress import progress

RETRIES, TIMEOUT, MEGABYTE = 4, 60, 2**20


def download(url: str, path: Path, md5: str | None = None) -> None:
    """Fetch what `path` still lacks of `url`. A file with the wrong digest is deleted."""
    import gdown

    path.parent.mkdir(parents=True, exist_ok=True)
    with progress(0, path.name) as bar:

        def show(done: int, size: int | None) -> None:
            bar.total = (size or done) // MEGABYTE
            bar.update(done // MEGABYTE - bar.n)

        try:
            gdown.download(
                url,
                str(path),
                quiet=True,
                use_cookies=False,
                resume=True,
                progress=show,
                timeout=TIMEOUT,
                retries=RETRIES,
            )
        except (OSError, gdown.exceptions.DownloadError) as error:
            raise InputError(f"Cannot download {url}: {error} A rerun goes on.") from error
    with path.open("rb") as file:
        if md5 and hashlib.file_digest(file, "md5").hexdigest() != md5:
            path.unlink()
            raise InputError(f"{url} has the wrong checksum. Run again, or try another mirror.")


def extract_folder(archive: Path, folder: str, target: Path) -> None:
    """Make `target`, whole or not at all, of the tar's folder that is or holds a glob's match."""
    for leftover in archive.parent.glob(f".{archive.name}-*/"):
        shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(dir=archive.parent, prefix=f".{archive.name}-") as scratch:
        try:
            with tarfile.open(archive, "r|*") as tar:
                tar.extractall(scratch, filter(tarfile.TarInfo.isfile, tar), filter="data")
        except (EOFError, tarfile.TarError) as error:
            raise InputError(f"{archive} cannot be unpacked: {error}.") from error
        if not (found := sorted(Path(scratch).glob(folder))):
            raise InputError(f"{archive} does not hold {folder}.")
        (found[0] if found[0].is_dir() else found[0].parent).rename(target)


def fetch_folder(url: str, marker: str, folder: Path) -> Path:
    """Unless `folder` exists, make it of the folder in a tar that holds the file `marker`."""
    if folder.exists():
        return folder
    archive = folder.with_name(f".{folder.name}.download")
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        try:
            if not folder.exists():  # else another job was first
                download(url, archive)
                try:
                    extract_folder(archive, f"**/{marker}", folder)
                finally:
                    archive.unlink()
        except InputError as error:
            raise InputError(
                f"{error}\nOr get {url} another way, and put {marker} and the files beside it "
                f"in {folder.absolute()}."
            ) from error
    return folder
