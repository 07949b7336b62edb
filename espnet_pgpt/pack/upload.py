"""Publishing a pack on the Hugging Face Hub, where ESPnet's model zoo lives."""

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
from espnet_pgpt.utils.ownership import plan_swap, refusal, sha256

RECORD = ".pgpt-upload.json"
"""On the Hub, the SHA-256 of each file as it was uploaded, by its name."""

COMMIT_TITLE = "Upload the model"

VOICE = f"{archive.FILES}/voice.safetensors"
LEFT_OUT = "The built-in voice is a person's recording, and was left out. --with-voice uploads it."
IN_HISTORY = (
    "An earlier upload held a built-in voice, which is still in the repository's history. To be "
    "rid of it, delete the repository, and upload again."
)

type Files = Mapping[str, Path | bytes]


def pack_files(folder: Path, card_text: str, with_voice: bool) -> Files:
    paths = {path.relative_to(folder).as_posix(): path for path in archive.members(folder)}
    config = migrate_config(read_yaml(folder / archive.CONFIG))
    settings = config["tts_conf"]["synthesizer"]
    if not with_voice:
        paths.pop(settings["voice"], None)
        settings["voice"] = None
    return {name: path for name, path in paths.items() if path.is_file()} | {
        archive.CONFIG: yaml.safe_dump(config, sort_keys=False).encode(),
        archive.CARD: card.disclosing(card_text, with_voice).encode(),
    }


def read_repository(
    hub: HfApi, repository: str, revision: str | None, files: Files
) -> tuple[dict[str, str], dict[str, str], bytes]:
    """Return the digests of what may be a pack's files, now and as last uploaded, and the card."""
    tree = hub.list_repo_tree(repository, recursive=True, expand=True, revision=revision)
    entries = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
    with tempfile.TemporaryDirectory() as cache:

        def fetch(name: str) -> Path:
            return Path(hub.hf_hub_download(repository, name, revision=revision, cache_dir=cache))

        found = {
            name: entry.lfs.sha256 if entry.lfs else sha256(fetch(name))
            for name, entry in entries.items()
            if name in files or name.startswith(f"{archive.FILES}/")
        }
        shown = fetch(archive.CARD).read_bytes() if archive.CARD in entries else b""
        if RECORD in entries:
            return found, read_yaml(fetch(RECORD)), shown
    # Release 0.2.0 kept no record, but a file that nobody has touched still has its commit.
    ours = {n for n, e in entries.items() if e.last_commit and e.last_commit.title == COMMIT_TITLE}
    return found, {name: digest for name, digest in found.items() if name in ours}, shown


def commit(hub: HfApi, repository: str, files: Files) -> list[str]:
    """Put `files` in the place of the last upload. Return what the user should know of it."""
    revision = hub.repo_info(repository).sha
    found, uploaded, shown = read_repository(hub, repository, revision, files)
    new = {name: sha256(content) for name, content in files.items()}
    plan = plan_swap({name: [digest] for name, digest in uploaded.items()}, found, new)
    if clashes := plan.clashes - {archive.CARD}:  # her own card stays, whatever ours says
        advice = "Choose another repository, or rename or delete what is there."
        raise refusal([f"{name} in {repository}" for name in clashes], advice)
    if VOICE in files and archive.CARD not in plan.put and card.VOICE.encode() not in shown:
        raise InputError(
            f"{archive.CARD} in {repository} is your own version, and does not tell of the voice. "
            f"Add this line to it, and upload again:\n{card.VOICE}"
        )
    removed, record = plan.remove & found.keys(), json.dumps(new, indent=2).encode()
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(name, files[name]) for name in sorted(plan.put)),
        *(CommitOperationDelete(name) for name in sorted(removed)),
        CommitOperationAdd(RECORD, record),
    ]
    hub.create_commit(repository, operations, commit_message=COMMIT_TITLE, parent_commit=revision)
    kept = sorted(found.keys() - plan.put - removed)
    notes = [f"{name} on the Hub is your own version, and was left as it is." for name in kept]
    return notes + [IN_HISTORY] * (VOICE in removed)


def upload(
    source: str | Path,
    repository: str,
    public: bool,
    check: Callable[[Path, object], object],
    with_voice: bool = False,
) -> tuple[str, list[str]]:
    """Push a pack, unzipped, in one commit. Return its page, and what the user should know.

    `public` is for a new repository. `check` gets the folder and its name first, and raises if it
    must not be published. The built-in voice is someone's recording, and goes up only `with_voice`.
    """
    with archive.opened(source) as folder:
        settings = archive.read_settings(folder, source)
        if with_voice and settings["voice"] != VOICE:
            raise InputError(f"{source} has no built-in voice to upload.")
        check(folder, source)
        own = folder / archive.CARD
        text = read_text(own) if own.exists() else card.write_card(settings)
        notes = [LEFT_OUT] if settings["voice"] and not with_voice else []
        try:
            hub = HfApi()
            created = hub.create_repo(repository, private=not public, exist_ok=True)
            files = pack_files(folder, text.replace(card.NAME, created.repo_id), with_voice)
            return str(created), notes + commit(hub, created.repo_id, files)
        except InputError:
            raise
        except Exception as error:  # the Hub's refusals, and those of its HTTP library
            reason = " ".join(str(error).split())
            raise InputError(
                f"Cannot upload to {repository}: {reason}\n"
                "It takes a network, and a token that may write: run `hf auth login`."
            ) from error
