"""What ESPnet's data sets use to read our inputs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from espnet_pgpt.data.audio import Samples, read_audio
from espnet_pgpt.data.tables import read_table


class AudioTable(Mapping[str, Samples]):
    """A `wav.scp` of type `audio_<fs>`: files are read where they lie, as mono at that rate."""

    def __init__(self, path: str, loader_type: str) -> None:
        self.paths = read_table(Path(path))
        self.fs = int(loader_type.removeprefix("audio_"))

    def __getitem__(self, key: str) -> Samples:
        return read_audio(self.paths[key], self.fs)

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)
