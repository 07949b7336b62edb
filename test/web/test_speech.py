"""`pgpt serve`, as the `openai` client finds it."""

import base64
import io
import json
import logging
import os
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import av
import httpx
import numpy as np
import openai
import pytest
import soundfile
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.cli.main import main
from espnet_pgpt.data.audio import resample
from espnet_pgpt.synthesis import batching
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.web import pages
from espnet_pgpt.web.speech import app
from espnet_pgpt.web.speech.access import check_address
from espnet_pgpt.web.speech.running import WithoutText

TEXT = "Go on. Stop."
BREAK = '<break time="60s"/>'
CODECS = {"mp3": "mp3", "opus": "opus", "aac": "aac", "flac": "flac", "wav": "pcm_s16le"}


@contextmanager
def serving(model, folder, key="", queue=8, open_list=False):
    with closing(app.Service(model, folder, 0, queue)) as service:
        server = pages.server_of(app.build_app(service, key, open_list), log_config=None)
        listener = pages.listen("127.0.0.1", [0])
        url = pages.url_of(listener)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            with openai.OpenAI(base_url=f"{url}v1", api_key=key or "any", max_retries=0) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def folder(starter, reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home") / "voices"
    (folder / "inner").mkdir(parents=True)
    for name in ("Zoë b.WAV", "inner/deep.wav", ".hidden.wav", "../outside.wav", "ann.wav"):
        shutil.copy(reference, folder / name)
    starter.voice(None).save(folder / "ann.voice")
    (folder / "link.wav").symlink_to("../outside.wav")
    for name in ("notes.txt", "broken.mp3", "twin.wav", "twin.flac"):
        (folder / name).write_text("No audio")
    return folder


@pytest.fixture(scope="module")
def client(starter, folder):
    with serving(starter, folder) as client:
        yield client


def fields(**changes):
    return {"model": "any", "voice": "alloy", "input": TEXT, "response_format": "pcm"} | changes


def speak(client, **changes):
    return client.audio.speech.create(**fields(**changes)).content


def stream(client, **changes):
    return client.audio.speech.with_streaming_response.create(**fields(**changes))


def call(client, path, method="GET", **options):
    return httpx.request(method, str(client.base_url.join(path)), timeout=60, **options)


def assert_is(pcm, speech):
    found, expected = np.frombuffer(pcm, "<i2") / 2**15, resample(speech.samples, speech.fs, 24000)
    assert len(found) == len(expected)
    assert np.std(found - expected) < 0.05 * np.std(expected)


def wait_until_idle(client):
    while call(client, "/health").json()["requests"]:
        time.sleep(0.05)


@pytest.fixture
def gate(monkeypatch):
    """Lets a sentence be spoken for each `release`, and counts those that were begun."""

    def begin_top(*arguments):
        gate.begun += 1
        assert gate.acquire(timeout=120)
        return original(*arguments)

    gate, original = threading.Semaphore(0), batching.begin_top
    gate.begun = 0
    monkeypatch.setattr(batching, "begin_top", begin_top)
    yield gate
    gate.release(100)


@pytest.mark.parametrize("name", [*CODECS, "pcm"])
def test_every_format_whole_streamed_and_as_events(client, starter, gate, name):
    gate.release()
    with stream(client, response_format=name) as response:
        first = next(chunks := response.iter_bytes())  # while the second sentence cannot be made
        gate.release(100)
        streamed = first + b"".join(chunks)
    assert response.headers["content-type"].startswith("audio/")
    assert speak(client, response_format=name) == streamed

    with stream(client, response_format=name, stream_format="sse") as response:
        lines = filter(None, response.iter_lines())
        *deltas, done = (json.loads(line.removeprefix("data: ")) for line in lines)
    assert response.headers["content-type"].startswith("text/event-stream")
    assert {delta["type"] for delta in deltas} == {"speech.audio.delta"}
    assert b"".join(base64.b64decode(delta["audio"]) for delta in deltas) == streamed
    assert done["type"] == "speech.audio.done"

    if name == "pcm":
        return assert_is(streamed, Speech.join(starter.stream(TEXT)))
    with av.open(io.BytesIO(streamed)) as container:
        (track,) = container.streams
        assert track.codec_context.codec.canonical_name == CODECS[name]
        assert (container.metadata | track.metadata)["comment"].startswith("Synthetic speech")
        seconds = sum(frame.samples / frame.sample_rate for frame in container.decode(track))
    assert seconds == pytest.approx(done["usage"]["output_tokens"] / 50, abs=0.1)


@pytest.mark.parametrize("name", ["mp3", "opus", "aac", "wav", "pcm"])
def test_one_sentence_begins_before_it_is_all_made(client, monkeypatch, name):
    def make_piece(self, order):
        assert order.pieces is None or heard.wait(120)
        return original(self, order)

    heard, original = threading.Event(), batching.Batcher.make_piece
    monkeypatch.setattr(batching.Batcher, "make_piece", make_piece)
    with stream(client, input="We all know the way to the river.", response_format=name) as answer:
        first = next(chunks := answer.iter_bytes())
        heard.set()
        assert 0 < len(first) < len(b"".join(chunks))


def test_the_manuals_example_runs(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = (tiny.ROOT / "docs/serve.md").read_text().split("```python")[1].split("```")[0]
    exec(example.replace("http://127.0.0.1:8000/v1", str(client.base_url)))
    assert soundfile.info("out.mp3").duration > 1


def test_a_foreign_word_is_left_out_and_counted(client):
    answers = [
        client.audio.speech.create(**fields(input=t)) for t in ("Say да да now.", "Say now.")
    ]
    assert answers[0].content == answers[1].content
    assert [answer.response.headers[app.SKIPPED] for answer in answers] == ["2", "0"]


@pytest.mark.parametrize("text", ["🙂", "---", " ... ", "", "Привет!"])
def test_a_piece_with_no_words_is_a_short_silence(client, text):
    assert speak(client, input=text) == bytes(2 * 6000)
    assert soundfile.info(io.BytesIO(speak(client, input=text, response_format="flac"))).frames


def test_long_breaks_are_never_in_memory_together(client):
    speak(client, input="A")
    tracemalloc.start()
    with stream(client, input=f"<speak>{f'A{BREAK}' * 10}A</speak>") as response:
        size = sum(map(len, response.iter_bytes()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size > 600 * 48000 > peak


def test_the_default_is_mp3_and_one_sentence_of_flac_has_its_length(client):
    assert client.audio.speech.create(model="x", voice="nova", input="Hi").content[:3] == b"ID3"
    samples, fs = soundfile.read(io.BytesIO(speak(client, input="Hi", response_format="flac")))
    assert (fs, len(samples)) == (24000, len(speak(client, input="Hi")) // 2)


@pytest.mark.parametrize("speed", [0.25, 4])
def test_speed_and_our_own_fields_are_those_of_say(client, starter, speed):
    ours = {"pitch": 1.2, "volume": 0.5, "seed": 3}
    found = speak(client, input="Hi", speed=speed, instructions="Be kind", extra_body=ours)
    assert_is(found, Speech.join(starter.stream("Hi", speed=speed, **ours)))


def test_voices_are_files_by_their_stems(client, starter, folder, reference):
    names = [voice["id"] for voice in call(client, "audio/voices").json()["voices"]]
    assert names[:5] == ["Zoë b", "ann", "broken", "twin", "alloy"]
    own, builtin = speak(client, input="Hi", voice="Zoë b"), speak(client, input="Hi")
    assert_is(own, Speech.join(starter.stream("Hi", reference)))
    assert speak(client, input="Hi", voice={"id": "ann"}) == builtin
    assert speak(client, input='<speak><voice name="Zoë b">Hi</voice></speak>') == own
    for source, expected in ((folder / "ann.voice", builtin), (None, own)):
        new = folder / "new.voice"
        shutil.copy(source, new) if source else starter.voice(reference).save(new)
        assert speak(client, input="Hi", voice="new") == expected
    new.unlink()


@pytest.mark.parametrize(
    "name", ["bob", "", "ann.wav", "notes", "../outside", "inner/deep", ".hidden", "link", "a\0"]
)
def test_no_other_name_is_a_voice(client, folder, name):
    for changes in ({"voice": name}, {"voice": str(folder.parent / "outside")}):
        with pytest.raises(openai.BadRequestError) as refusal:
            speak(client, **changes)
        assert (refusal.value.code, refusal.value.param) == ("voice_not_found", "voice")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input": f"<speak>A{BREAK * 100}A</speak>"}, "60"),
        ({"input": "a" * 4097}, "at most 4096"),
        ({"input": None}, "required"),
        ({"input": '<speak><voice name="../outside">Hi</voice></speak>'}, "no voice"),
        ({"voice": "broken"}, r"used\. broken\.mp3 cannot be read"),
        ({"voice": "twin"}, "one stem"),
        ({"speed": 0.24}, "0.25"),
        ({"speed": 4.1}, "4"),
        ({"response_format": "ogg"}, "'opus'"),
        ({"stream_format": "json"}, "'sse'"),
    ],
)
def test_a_bad_field_is_named_in_openais_shape(client, changes, message):
    with pytest.raises(openai.BadRequestError, match=message) as refusal:
        speak(client, **changes)
    assert (refusal.value.type, refusal.value.param) == ("invalid_request_error", min(changes))


@pytest.mark.parametrize(
    ("status", "content", "headers"),
    [
        (400, "{", {}),
        (400, "[]", {}),
        (413, " " * 2**18, {}),
        (413, [b" " * 2**16] * 4, {}),  # chunked, with no length
        (415, None, {"Content-Type": "text/plain"}),
        (403, None, {"Origin": "https://page.example"}),
        (403, None, {"Origin": "null"}),
        (403, None, {"Sec-Fetch-Site": "cross-site"}),
        (403, None, {"Host": "127.0.0.1.page.example"}),
    ],
    ids=range(9),
)
def test_bad_bodies_and_web_pages_are_refused(client, status, content, headers):
    headers = {"Content-Type": "application/json"} | headers
    body = iter(content) if isinstance(content, list) else content or json.dumps(fields())
    response = call(client, "audio/speech", "POST", content=body, headers=headers)
    assert response.status_code == status
    assert response.json()["error"].keys() == {"message", "type", "param", "code"}
    assert "access-control-allow-origin" not in response.headers


def test_a_key_guards_all_but_the_health_check(starter):
    with serving(starter, None, key="sesame") as client:
        assert [model.id for model in client.models.list()] == ["parallel-gpt"]
        assert call(client, "/health", headers={"Host": "tts.example"}).json()["status"] == "ok"
        assert call(client, "audio/voices").status_code == 401
        assert call(client, "absent").json()["error"]["message"] == "Not Found"
        with pytest.raises(openai.AuthenticationError):
            speak(client.with_options(api_key="sesam"))


def test_open_webui_lists_the_voices_with_no_key_and_speaks_with_it(starter, folder):
    with serving(starter, folder, key="sesame", open_list=True) as client:
        listed = call(client, "audio/voices", headers={"Host": "host.docker.internal:8000"})
        assert {"id": "ann", "name": "ann"} in listed.json()["voices"]
        assert call(client, "audio/speech", "POST", json=fields()).status_code == 401
        assert call(client, "audio/voices", headers={"Origin": "null"}).status_code == 403
        assert speak(client, input="Hi", voice="ann")


def test_only_loopback_needs_no_key(monkeypatch):
    for host in ("127.0.0.1", "::1", "localhost"):
        check_address(host, "")
    for host in ("0.0.0.0", "::", "", "tts.example"):
        check_address(host, "sesame")
        with pytest.raises(InputError, match="needs a key"):
            check_address(host, "")
    monkeypatch.setenv("PGPT_API_KEY", " ")
    monkeypatch.setattr(pages, "listen", None)
    with pytest.raises(SystemExit, match="needs a key"):
        main(["serve", "--host", "0.0.0.0"])


def test_a_full_queue_refuses_and_a_hang_up_stops_its_work(starter, gate):
    with serving(starter, None, queue=1) as client:
        with stream(client, input="Go. " * 50) as response:
            with pytest.raises(openai.InternalServerError) as refusal:
                speak(client)
            assert (refusal.value.status_code, refusal.value.code) == (503, "queue_full")
            gate.release()
            next(response.iter_bytes())
        wait_until_idle(client)
        gate.release(100)
        assert speak(client, input="Hi")
    assert gate.begun <= 3


@pytest.mark.parametrize("share", [0, 0.1, 0.9, 1])
def test_a_client_that_stalls_loses_its_socket_and_its_place(client, monkeypatch, share):
    """It sends a share of its request, and reads nothing."""
    body = json.dumps(fields(input=f"<speak>{f'A{BREAK}' * 9}A</speak>"))
    head = "POST /v1/audio/speech HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json"
    request = f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    lost, original = queue.Queue(), pages.Connection.connection_lost
    monkeypatch.setattr(pages, "STALL_SECONDS", 0.3)
    monkeypatch.setattr(
        pages.Connection, "connection_lost", lambda c, e: (original(c, e), lost.put(c.client))
    )
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(request[: int(share * len(request))])
        while lost.get(timeout=60) != connection.getsockname():
            pass
        monkeypatch.undo()
        wait_until_idle(client)


def test_requests_together_get_what_they_get_alone(client):
    asked = [{"input": text, "voice": v} for text in ("Is it?", TEXT) for v in ("ann", "Zoë b")]
    alone = [speak(client, **changes) for changes in asked]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda changes: speak(client, **changes), asked)) == alone


def test_a_failure_cuts_the_answer_and_logs_no_text(client, monkeypatch, caplog):
    monkeypatch.setattr(batching, "begin_top", lambda _, jobs, __: {}[jobs[0].passage.text])
    with pytest.raises(openai.APIConnectionError):
        speak(client, input=TEXT)
    errors = [record for record in caplog.records if record.levelno >= logging.ERROR]
    assert "Go on" in caplog.text
    errors[0].exc_text = None
    assert (logged := WithoutText().format(errors[0])).endswith("KeyError")
    assert "Go on" not in logged


@pytest.mark.slow
def test_the_command_serves_offline_and_ends_its_answers_before_it_stops(tmp_path):
    command = [sys.executable, "-c", "from espnet_pgpt.cli.main import main; main()", "serve"]
    offline = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "PGPT_API_KEY": ""}
    offline["OMP_NUM_THREADS"] = "1"  # beside other tests, more would spin past the time to stop
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*command, "--port", "0"], env=offline, **pipes) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            client = openai.OpenAI(base_url=url, api_key="any")
            expected = speak(client)
            with stream(client) as response:
                server.send_signal(signal.SIGTERM)
                assert response.read() == expected
            assert (server.stdout.read(), server.wait()) == ("", 0)
        finally:
            server.kill()
