"""Publishing a pack on the Hugging Face Hub, where ESPnet's model zoo lives."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import yaml
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.hf_api import RepoFile

from espnet_pgpt.errors import InputError
from espnet_pgpt.pack import archive, card
from espnet_pgpt.pack.migrations import migrate_config
from espnet_pgpt.utils.files import read_text, read_yaml

RECORD = ".pgpt-upload.json"
"""On the Hub, the SHA-256 of each file as it was uploaded, by its name."""

COMMIT_TITLE = "Upload the model"

type Files = Mapping[str, Path | bytes]


def sha256(content: Path | bytes) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pack_files(folder: Path, card_text: str) -> Files:
    paths = {path.relative_to(folder).as_posix(): path for path in archive.members(folder)}
    config = migrate_config(read_yaml(folder / archive.CONFIG))
    return {name: path for name, path in paths.items() if path.is_file()} | {
        archive.CONFIG: yaml.safe_dump(config, sort_keys=False).encode(),
        archive.CARD: card_text.encode(),
    }


def read_repository(
    hub: HfApi, repository: str, revision: str | None, files: Files
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the digests of those of its files that may be a pack's: now, and as last uploaded."""
    tree = hub.list_repo_tree(repository, recursive=True, expand=True, revision=revision)
    entries = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
    with tempfile.TemporaryDirectory() as cache:

        def fetch(name: str) -> Path:
            return Path(hub.hf_hub_download(repository, name, revision=revision, cache_dir=cache))

        present = {
            name: entry.lfs.sha256 if entry.lfs else sha256(fetch(name))
            for name, entry in entries.items()
            if name in files or name.startswith(f"{archive.FILES}/")
        }
        if RECORD in entries:
            return present, read_yaml(fetch(RECORD))
    # Release 0.2.0 kept no record, but a file that nobody has touched still has its commit.
    ours = {n for n, e in entries.items() if e.last_commit and e.last_commit.title == COMMIT_TITLE}
    return present, {name: digest for name, digest in present.items() if name in ours}


def commit(hub: HfApi, repository: str, files: Files) -> list[str]:
    """Put `files` in the place of the last upload. Return the user's edits that were left."""
    revision = hub.repo_info(repository).sha
    present, uploaded = read_repository(hub, repository, revision, files)
    digests = {name: sha256(content) for name, content in files.items()}
    theirs = {n for n, found in present.items() if found not in (uploaded.get(n), digests.get(n))}
    if in_the_way := sorted(theirs & files.keys() - {archive.CARD}):
        raise InputError(
            f"Will not replace {', '.join(in_the_way)} in {repository}: not uploaded by pgpt, or "
            "changed since. Choose another repository, or rename or delete what is there."
        )
    record = {name: digest for name, digest in digests.items() if name not in theirs}
    added = {name: files[name] for name in record} | {RECORD: json.dumps(record, indent=2).encode()}
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(name, content) for name, content in added.items()),
        *(CommitOperationDelete(name) for name in sorted(present.keys() - files.keys() - theirs)),
    ]
    hub.create_commit(repository, operations, commit_message=COMMIT_TITLE, parent_commit=revision)
    return sorted(theirs)


def upload(
    source: str | Path, repository: str, public: bool, check: Callable[[Path, object], object]
) -> tuple[str, list[str]]:
    """Push a pack, unzipped, in one commit. Return its page, and the user's edits that were left.

    `public` is for a new repository. `check` gets the folder and its name first, and raises if it
    must not be published.
    """
    with archive.opened(source) as folder:
        settings = archive.read_settings(folder, source)
        check(folder, source)
        own = folder / archive.CARD
        text = read_text(own) if own.exists() else card.write_card(settings)
        try:
            hub = HfApi()
            created = hub.create_repo(repository, private=not public, exist_ok=True)
            files = pack_files(folder, text.replace(card.NAME, created.repo_id))
            return str(created), commit(hub, created.repo_id, files)
        except InputError:
            raise
        except Exception as error:  # the Hub's refusals, and those of its HTTP library
            reason = " ".join(str(error).split())
            raise InputError(
                f"Cannot upload to {repository}: {reason}\n"
                "It takes a network, and a token that may write: run `hf auth login`."
            ) from error
