"""The archives that ESPnet's LibriTTS models need beside them, and that are not on the Hub."""

import tarfile
import tempfile
from pathlib import Path

from filelock import FileLock

from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.metrics import require
from espnet_pgpt.utils.progress import announce

TIMEOUT_SECONDS = 30


def fetch_folder(url: str, marker: str, folder: Path) -> Path:
    """Unless `folder` exists, make it of the folder in a tar that holds the file `marker`."""
    if folder.exists():
        return folder
    gdown = require("gdown")  # it gets past Google Drive's confirmation page
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    with lock, tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        if folder.exists():  # another job was first
            return folder
        announce(f"Downloading {url} to {folder}")
        archive, unpacked = Path(scratch, "archive"), Path(scratch, "unpacked")
        try:
            gdown.download(url, str(archive), True, use_cookies=False, timeout=TIMEOUT_SECONDS)
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter(tarfile.TarInfo.isfile, tar), filter="data")
            if not (found := sorted(unpacked.rglob(marker))):
                raise tarfile.ReadError(f"it has no {marker}")
        except (OSError, EOFError, tarfile.TarError, gdown.exceptions.DownloadError) as error:
            raise InputError(
                f"Cannot get {url}: {error}\nGet that archive another way, and put {marker} "
                f"and the files beside it in {folder.absolute()}."
            ) from error
        return found[0].parent.rename(folder)
