"""The voices of a folder, by name. A name is looked up in its listing, and never joins a path."""

import asyncio
import os
from concurrent.futures import Executor, Future
from pathlib import Path

from espnet_pgpt.constants import VOICE_ENDING
from espnet_pgpt.data.audio import ENDINGS
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.web.speech.protocol import OPENAI_VOICES, Refusal

KEPT = 128
"""So many analysed voices stay in memory: those used last."""


class VoiceFolder:
    """Files may come, change and go while it serves. `worker` analyses them."""

    def __init__(self, model: ParallelGPT, folder: Path | None, worker: Executor) -> None:
        self.model, self.worker, self.folder = model, worker, folder and folder.resolve()
        self.analysed: dict[object, Future[Voice]] = {}

    def files(self) -> dict[str, list[Path]]:
        """Return each stem's `.voice`, or else its recordings. A link out of the folder is none."""
        found: dict[str, list[Path]] = {}
        for path in sorted(self.folder.glob("[!.]*")) if self.folder else ():
            is_voice = path.suffix.lower() in {VOICE_ENDING, *ENDINGS} and path.stem.isprintable()
            if is_voice and path.is_file() and self.holds(path):
                found.setdefault(path.stem, []).append(path)
        return {
            name: [path for path in paths if path.suffix.lower() == VOICE_ENDING] or paths
            for name, paths in found.items()
        }

    def holds(self, path: Path) -> bool:
        return not path.is_symlink() or path.resolve().is_relative_to(path.parent)

    def names(self) -> list[str]:
        builtin = OPENAI_VOICES if self.model.synthesizer.builtin_voice else []
        return list(dict.fromkeys([*self.files(), *builtin]))

    def analyse(self, paths: list[Path]) -> Future[Voice]:
        """No path at all gives the built-in voice."""
        if paths[1:]:
            raise InputError(f"{paths[0].name} and {paths[1].name} have one stem. Rename one.")
        key = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in paths)
        future = self.analysed.pop(key, None)
        if future is None or (future.done() and future.exception()):
            future = self.worker.submit(self.model.voice, paths[0] if paths else None)
        self.analysed[key] = future
        if len(self.analysed) > KEPT:
            del self.analysed[next(iter(self.analysed))]
        return future

    def prepare(self) -> list[str]:
        """Analyse as many as are kept, so that no request waits for it. Return what is wrong."""
        faults = []
        for name, paths in list(self.files().items())[: KEPT - 1]:
            try:
                self.analyse(paths).result()
            except InputError as error:
                faults.append(f"The voice {name!r} cannot be used. {error}")
        return faults

    async def find(self, name: str, param: str) -> Voice:
        """`param` is the request's field that names the voice."""
        paths = self.files().get(name, [])
        if not paths and name not in OPENAI_VOICES:
            message = f"There is no voice {name!r}. GET /v1/audio/voices lists them."
            raise Refusal(400, message, "voice_not_found", param)
        try:  # shielded, as other requests may wait for the same
            return await asyncio.shield(asyncio.wrap_future(self.analyse(paths)))
        except InputError as error:
            reason = str(error).replace(f"{self.folder}{os.sep}", "")
            message = f"The voice {name!r} cannot be used. {reason}"
            raise Refusal(400, message, "invalid_voice", param) from None
