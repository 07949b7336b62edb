import hashlib
from pathlib import Path

import hub
import pytest
import tiny
import torch

from espnet_pgpt import InputError
from espnet_pgpt.frontend.extractor import build_frontend
from espnet_pgpt.frontend.weights import find_weights


@pytest.mark.parametrize("recipe", ["libritts", "emilia"])
def test_a_recipes_beats_comes_from_the_hub_and_must_have_its_digest(recipe, features, tmp_path):
    conf = tiny.read(tiny.ROOT / "egs2" / recipe / "pgpt1/conf/features.yaml")["acoustic"]
    content = Path(features["acoustic"]["weights"]).read_bytes()
    own = {"sha256": hashlib.sha256(content).hexdigest().upper(), "layer": None}
    with hub.holding({conf["filename"]: content}, tmp_path):
        with pytest.raises(InputError, match=f"asks for {conf['sha256']}"):
            build_frontend(**conf)
        fetched = build_frontend(**conf | own)
    speech = torch.from_numpy(tiny.sound(5120))
    assert torch.equal(fetched(speech), build_frontend(**features["acoustic"])(speech))


def test_a_cached_file_needs_no_hub_and_is_still_checked(tmp_path):
    digest = hashlib.sha256(b"weights").hexdigest()
    with hub.holding({"a.pt": b"weights"}, tmp_path) as server:
        path = find_weights("lab/model", "a.pt", digest)
        server.files["a.pt"] = b"replaced"
        assert find_weights("lab/model", "a.pt", digest) == path
        path.write_bytes(b"weigh")
        with pytest.raises(InputError, match=f"{path.resolve()} has the SHA-256"):
            find_weights("lab/model", "a.pt", digest)
        path.resolve().unlink()  # as the message advises
        server.files["a.pt"] = b"weights"
        assert find_weights("lab/model", "a.pt", digest).read_bytes() == b"weights"
        with pytest.raises(InputError, match=r"lab/model: cannot download b\.pt"):
            find_weights("lab/model", "b.pt")


def test_a_folder_stands_for_a_repository(tmp_path):
    (tmp_path / "a.pt").touch()
    assert find_weights(str(tmp_path), "a.pt") == tmp_path / "a.pt"
    assert find_weights(str(tmp_path / "a.pt"), "b.pt") == tmp_path / "a.pt"
    with pytest.raises(InputError, match=r"b\.pt: no such file"):
        find_weights(str(tmp_path), "b.pt")
