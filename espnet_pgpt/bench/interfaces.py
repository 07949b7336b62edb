"""Timing each thing that a user calls, on a short and a long input that it has not seen.

Each figure is seconds of speech a second. Piper takes its turn at the same texts.
"""

import importlib.util
import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import soundfile
from huggingface_hub import hf_hub_download

from espnet_pgpt.bench.task import OPENING, prompt, sentences
from espnet_pgpt.data.encoders import STREAM_FS
from espnet_pgpt.data.lists import Row, write_list
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.utils.progress import announce

PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PGPT = sys.executable, "-c", "from espnet_pgpt.cli.main import main; main()"
CALLS, PARAGRAPH, CHAPTER, ROWS, CLIENTS = 8, 12, 120, (2, 24), (1, 8)
"""How many sentences each kind of input has."""

SETTLING_SECONDS = 0.2
"""Each library's idle threads spin for a while, and would slow the other."""

type Figures = dict[str, dict[str, float]]
type Work[T] = Callable[[T], float]
"""It returns the seconds of speech that it made or read."""


def race[T](systems: dict[str, Work[T]], inputs: Iterable[T]) -> dict[str, float]:
    """Give each input to each system in turn, and return their speeds."""
    speech, spent = dict.fromkeys(systems, 0.0), dict.fromkeys(systems, 0.0)
    for given in inputs:
        for name, work in systems.items():
            time.sleep(SETTLING_SECONDS)
            start = time.perf_counter()
            speech[name] += work(given)
            spent[name] += time.perf_counter() - start
    speeds = {name: speech[name] / spent[name] for name in systems}
    return speeds | ({"over_piper": speeds["ours"] / speeds["piper"]} if "piper" in speeds else {})


def run(*command: object, text: str = "") -> None:
    done = subprocess.run([*map(str, command)], input=text, capture_output=True, text=True)
    if done.returncode:
        raise InputError(done.stderr.strip().removeprefix("Error: "))


class Interfaces:
    """A method for each of `INTERFACES`. Their files go to `scratch`."""

    def __init__(self, source: str, device: str | None, precision: str, scratch: Path) -> None:
        self.model, self.scratch = ParallelGPT.from_pretrained(source, device, precision), scratch
        self.options = ["--model", source, "--device", str(self.model.synthesizer.device)]
        self.sentences, self.piper = sentences(), None
        self.ref = None if self.model.synthesizer.builtin_voice else self.save(prompt(), "ref")
        self.voice = self.model.voice(self.ref)
        self.speaks = [*self.options, "--precision", precision]
        if importlib.util.find_spec("piper"):
            self.piper, _ = (hf_hub_download(PIPER[0], PIPER[1] + end) for end in ("", ".json"))

    def text(self, count: int) -> str:
        return " ".join(next(self.sentences) for _ in range(count))

    def save(self, audio: tuple[Any, int], name: str) -> Path:
        soundfile.write(path := self.scratch / f"{name}.wav", *audio)
        return path

    def recording(self, count: int) -> Path:
        """Of so many sentences, in a voice of its own."""
        text = self.text(count)
        speech = self.model.say(text, self.voice, pitch=0.8 + len(text) % 9 / 20)
        return self.save((speech.samples, speech.fs), str(len(list(self.scratch.iterdir()))))

    def in_python(self, ours: Work[str]) -> Figures:
        systems = {"ours": ours}
        if self.piper:
            piper = importlib.import_module("piper").PiperVoice.load(self.piper)
            systems["piper"] = lambda text: sum(
                len(chunk.audio_float_array) / chunk.sample_rate for chunk in piper.synthesize(text)
            )
        race(systems, [OPENING])
        short, long = [self.text(1) for _ in range(CALLS)], [self.text(PARAGRAPH)]
        return {"a sentence": race(systems, short), "a paragraph": race(systems, long)}

    def say(self) -> Figures:
        return self.in_python(lambda text: self.model.say(text, self.voice).seconds)

    def stream(self) -> Figures:
        return self.in_python(lambda t: sum(p.seconds for p in self.model.stream(t, self.voice)))

    def command(self) -> Figures:
        """`pgpt say` in a new process."""

        def speaker(*command: object) -> Work[str]:
            def speak(text: str) -> float:
                (output := self.scratch / "said.wav").unlink(missing_ok=True)
                run(*command, output, text=text)
                return float(soundfile.info(output).duration)

            return speak

        ref = ["--ref", self.ref] if self.ref else []
        systems = {"ours": speaker(*PGPT, "say", *self.speaks, *ref, "-o")}
        if self.piper:
            systems["piper"] = speaker(sys.executable, "-m", "piper", "-m", self.piper, "-f")
        cold, chapter = [self.text(1) for _ in range(3)], [self.text(CHAPTER)]
        return {"a cold sentence": race(systems, cold), "a chapter": race(systems, chapter)}

    def serve(self) -> Figures:
        """Each client asks for two sentences, three times over."""
        voices = ["--voices", str(self.scratch)] if self.ref else []
        command = [*PGPT, "serve", "--port", "0", "--api-key", "bench", *self.speaks, *voices]
        fields = {"model": "any", "voice": "ref" if voices else "alloy", "response_format": "pcm"}
        headers = {"Content-Type": "application/json", "Authorization": "Bearer bench"}

        def ask(text: str) -> float:
            body = json.dumps(fields | {"input": text}).encode()
            request = urllib.request.Request(f"{ready.split()[-1]}/audio/speech", body, headers)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as file:
                return len(file.read()) / 2 / STREAM_FS

        def crowd(clients: int) -> float:
            with ThreadPoolExecutor(clients) as pool:
                return sum(pool.map(ask, [self.text(2) for _ in range(3 * clients)]))

        pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(command, **pipes) as server:
            try:
                if not (ready := server.stdout.readline() if server.stdout else ""):
                    raise InputError("The server did not start. Try `pgpt serve`.")
                return {f"{count} at once": race({"ours": crowd}, [count]) for count in CLIENTS}
            finally:
                server.terminate()

    def on_recordings(self, call: Callable[[Path], object]) -> Figures:
        def work(path: Path) -> float:
            call(path)
            return float(soundfile.info(path).duration)

        work(self.recording(1))
        short, long = [self.recording(1) for _ in range(3)], [self.recording(PARAGRAPH)]
        return {
            "a sentence": race({"ours": work}, short),
            "a paragraph": race({"ours": work}, long),
        }

    def new_voice(self) -> Figures:
        return self.on_recordings(self.model.voice)

    def convert(self) -> Figures:
        return self.on_recordings(lambda path: self.model.convert(path, self.voice))

    def encode(self) -> Figures:
        return self.on_recordings(self.model.encode)

    def on_lists(self, *command: str) -> Figures:
        """Rows with their own prompts. The list and a folder of their speech follow `command`."""

        def work(rows: Sequence[Row]) -> float:
            write_list(listed := self.scratch / f"{len(rows)}.lst", rows)
            output = ["-o"] * (command[0] == "decode")
            folder = listed.with_suffix(".decoded") if output else self.scratch
            run(*PGPT, *command, listed, *output, folder)
            return sum(soundfile.info(row.output(folder)).duration for row in rows)

        lists = ([self.recording(1) for _ in range(count)] for count in ROWS)
        rows = [[Row(path.stem, "", path, self.text(1)) for path in paths] for paths in lists]
        return {f"{len(own)} rows": race({"ours": work}, [own]) for own in rows}

    def decode(self) -> Figures:
        return self.on_lists("decode", *self.speaks)

    def score(self) -> Figures:
        return self.on_lists("score", *self.options[2:])


def measure(names: Sequence[str], *arguments: Any) -> dict[str, Figures]:
    interfaces, figures = Interfaces(*arguments), {}
    for name in names:
        announce(f"timing {name}")
        figures[name] = getattr(interfaces, name)()
    return figures
