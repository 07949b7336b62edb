"""Publishing a pack on the Hugging Face Hub, where ESPnet's model zoo lives."""

from collections.abc import Callable
from pathlib import Path

import yaml
from huggingface_hub import CommitOperationAdd, HfApi

from espnet_pgpt.errors import InputError
from espnet_pgpt.pack import archive, card
from espnet_pgpt.utils.files import read_text, read_yaml


def upload(
    source: str | Path, repository: str, public: bool, check: Callable[[Path, object], object]
) -> str:
    """Push a pack, unzipped, in one commit. Return its page. `public` is for a new repository.

    `check` gets the folder and its name first, and raises if it must not be published.
    """
    with archive.opened(source) as folder:
        settings = archive.read_settings(folder, source)
        check(folder, source)
        own = folder / archive.CARD
        text = read_text(own) if own.exists() else card.write_card(settings)
        files: dict[str, Path | bytes] = {
            path.relative_to(folder).as_posix(): path
            for path in archive.members(folder)
            if path.is_file()
        }
        config = read_yaml(folder / archive.CONFIG)  # a stored one may lack the slash
        config["bpemodel"] = config["tts_conf"]["carrier"] = archive.CARRIER_PATH
        files[archive.CONFIG] = yaml.safe_dump(config, sort_keys=False).encode()
        try:
            hub = HfApi()
            created = hub.create_repo(repository, private=not public, exist_ok=True)
            files[archive.CARD] = text.replace(card.NAME, created.repo_id).encode()
            additions = [CommitOperationAdd(name, content) for name, content in files.items()]
            hub.create_commit(created.repo_id, additions, commit_message="Upload the model")
        except Exception as error:  # the Hub's refusals, and those of its HTTP library
            reason = " ".join(str(error).split())
            raise InputError(
                f"Cannot upload to {repository}: {reason}\n"
                "It takes a network, and a token that may write: run `hf auth login`."
            ) from error
    return str(created)
