import kaldiio
import numpy as np
import pytest
import soundfile
import tiny

from espnet_pgpt.cli.main import main
from espnet_pgpt.data.tables import read_table


def encode(data, pack, output):
    main(["encode", str(data), "--model", str(pack), "--device", "cpu", "-o", str(output)])
    return kaldiio.load_scp(str(output / "tokens.scp"))


def test_a_pack_gives_the_tokens_of_its_recipes_dump(corpus, pack, tmp_path):
    tokens, dump = encode(corpus / "raw/train", pack, tmp_path), pack.parent / "tokens"
    expected = kaldiio.load_scp(str(dump / "train/tokens.scp"))
    assert list(tokens) == list(expected)
    assert np.mean([(tokens[key] == expected[key]).mean() for key in expected]) > 0.99
    assert tiny.read(tmp_path / "tokens.yaml") == tiny.read(dump / "tokens.yaml")


def test_a_folder_of_recordings_needs_no_tables(pack, tmp_path):
    (folder := tmp_path / "my clips/a b").mkdir(parents=True)
    soundfile.write(folder / "One.WAV", tiny.sound(44100, fs=44100), 44100)
    (folder / "broken.flac").write_text("fLaC")
    tokens = encode(folder.parent, pack, tmp_path / "out")
    assert {key: len(value) for key, value in tokens.items()} == {"a_b_One": 50}
    assert list(read_table(tmp_path / "out/skipped")) == ["a_b_broken"]
    (tmp_path / "out/tokens.yaml").write_text("mine: true")
    (folder / "wav.scp").write_text(f"a touch {tmp_path}/ran |")
    with pytest.raises(SystemExit, match="is a pipe"):
        encode(folder, pack, tmp_path / "out")
    encode(folder.parent, pack, tmp_path / "out")
    assert tiny.read(tmp_path / "out/tokens.yaml") == {"mine": True}
