"""Start `pgpt serve`, and load it through the `openai` client. Other arguments go to the server.

Eight clients send mixed requests, and some hang up. Each answer is compared with the same
request's alone, and the server's memory with what it was after the first tenth. It needs Linux.
"""

import argparse
import hashlib
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import openai

from espnet_pgpt.data.encoders import STREAM_FORMATS
from espnet_pgpt.utils.progress import progress

CLIENTS = 8
DISTINCT, SETTLED, HANG_UPS = 0.4, 0.1, 0.1
"""Shares of the requests."""

MOST_GROWTH = 0.1

SENTENCES = Path(__file__).parents[1] / "test/hard_sentences.txt"

type Fields = dict[str, Any]


def post(client: openai.OpenAI, fields: Fields) -> Any:
    return client.audio.speech.with_streaming_response.create(model="any", **fields)


def draw_request(draw: random.Random, sentences: list[str], voices: list[str]) -> Fields:
    """Most are a few words, and one in twenty is several sentences."""
    words = draw.choice(sentences).split()[: draw.randint(1, 7)]
    text = " ".join(draw.sample(sentences, 4) if draw.random() < 0.05 else words)
    return {
        "input": text,
        "voice": draw.choice(voices),
        "response_format": draw.choice(list(STREAM_FORMATS)),
        "stream_format": draw.choice(["audio", "audio", "sse"]),
        "speed": draw.choice([*[1] * 12, 0.25, 0.8, 1.5, 4]),
    }


def megabytes(pid: int) -> np.ndarray:
    """Return the peak of the resident memory, and its present size."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return np.array([int(x.split()[1]) / 1000 for x in lines if x.startswith(("VmHWM", "VmRSS"))])


def load(client: openai.OpenAI, pid: int, requests: int) -> None:
    draw, sentences = random.Random(0), SENTENCES.read_text().splitlines()
    voices = [voice["id"] for voice in client.get("/audio/voices", cast_to=object)["voices"]]
    distinct = [draw_request(draw, sentences, voices) for _ in range(ceil(DISTINCT * requests))]
    plan = [(draw.randrange(len(distinct)), draw.random()) for _ in range(requests)]
    whole, settled = {n for n, luck in plan if luck >= HANG_UPS}, ceil(SETTLED * requests)

    def send(number: int, luck: float = 1) -> str | None:
        """Return the answer's digest, unless the client hangs up. A failure is its message."""
        fields = distinct[number] | ({} if luck >= HANG_UPS else {"input": " ".join(sentences)})
        try:
            with post(client, fields) as response:
                if luck >= HANG_UPS:
                    return hashlib.sha256(response.read()).hexdigest()
                if luck < HANG_UPS / 2:  # the others leave before any audio
                    next(response.iter_bytes())
        except Exception as error:  # the client's own, and those of its HTTP library
            failures.append(f"{error!r} for {fields}")
            bar.write(f"Failed: {failures[-1]}", sys.stderr)
        finally:
            bar.update()
        return None

    answers, memory, failures = [], [], []
    with progress(requests + 2 + len(whole), "requests, together and then alone") as bar:
        with ThreadPoolExecutor(CLIENTS) as pool:
            for part in (plan[:settled], plan[settled:]):
                answers += pool.map(send, *zip(*part, strict=True))
                send(0)  # so that no work is under way
                memory.append(megabytes(pid))
        alone = {number: send(number) for number in whole}
    unlike = sum(own not in (None, alone.get(n)) for (n, _), own in zip(plan, answers, strict=True))
    hung_up, growth = sum(luck < HANG_UPS for _, luck in plan), memory[1] / memory[0] - 1
    print(f"{requests} requests: {hung_up} hung up, {len(failures)} failed, {unlike} unlike alone")
    for name, before, after, share in zip(("Peak", "Resident"), *memory, growth, strict=True):
        print(f"{name}: {before:.0f} MB after {settled}, {after:.0f} MB after all, {share:+.1%}")
    if failures or unlike or growth.max() >= MOST_GROWTH:
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--requests", type=int, default=1000, help="default: 1000")
    args, others = parser.parse_known_args()
    pgpt, key = Path(sys.executable).with_name("pgpt"), random.randbytes(16).hex()
    command = [pgpt, "serve", "--port", "0", "--api-key", key, *others]
    print("Starting the server.", file=sys.stderr)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (ready := server.stdout.readline()):
                sys.exit("The server did not start.")
            client = openai.OpenAI(base_url=ready.split()[-1], api_key=key, max_retries=0)
            load(client, server.pid, args.requests)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
