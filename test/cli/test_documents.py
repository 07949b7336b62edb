import io
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import av
import books
import numpy as np
import pytest
import soundfile
from PIL import Image

from espnet_pgpt import ParallelGPT
from espnet_pgpt.cli.main import main
from espnet_pgpt.cli.reading import Narrator
from espnet_pgpt.synthesis.outputs import save_speech
from espnet_pgpt.synthesis.speech import Speech

BOOK = "# One\n\nGo.\n\n# Two/2\n\nStop.\n"


@pytest.fixture
def pgpt(starter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ParallelGPT, "from_pretrained", lambda *_: starter)
    return lambda *arguments: main([str(argument) for argument in arguments])


@contextmanager
def before_chapter(number, act):
    def speak(self, passages, name):
        if name.startswith(f"chapter {number} "):
            act()
        return original(self, passages, name)

    original = Narrator.speak
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Narrator, "speak", speak)
        yield


def stop():
    raise KeyboardInterrupt


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def test_text_prints_what_pronounce_gives(pgpt, starter, capsys):
    pgpt("text", "Henry VIII has read it.", "--model", "starter", "--json")
    words = [tuple(pair) for pair in json.loads(capsys.readouterr().out)]
    assert words == starter.pronounce("Henry VIII has read it.")
    Path("names").write_text("Nguyen = W IH1 N")
    pgpt("text", "Nguyen да 好", "--lexicon", "names", "--skip-unspeakable")
    assert capsys.readouterr().out == "Nguyen\tW IH1 N\n好\th ao3\n"
    for command in (["text"], ["say", "-o", "a.wav"]):
        with pytest.raises(SystemExit, match=r"(?s)да.*--skip-unspeakable"):
            pgpt(*command, "Say да")


def test_plain_text_waits_for_no_heavy_import():
    program = (
        "import sys; from espnet_pgpt.cli.main import main; main(['text', 'It cost $5 on May 3.']);"
        "assert not {'torch', 'wetext', 'pypinyin', 'markdown_it', 'bs4'} & sys.modules.keys()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[0]) == (0, "it"), done.stderr


def test_a_stopped_book_goes_on_and_redoes_only_what_changed(pgpt):
    def written():
        pgpt("say", "--file", "book.md", "-o", "book")
        return [path.stat().st_mtime_ns for path in sorted(Path("book").iterdir())]

    Path("book.md").write_text(BOOK)
    with before_chapter(2, stop), pytest.raises(SystemExit):
        written()
    first, whole = Path("book/01-One.mp3").stat().st_mtime_ns, written()
    assert [path.name for path in sorted(Path("book").iterdir())] == ["01-One.mp3", "02-Two-2.mp3"]
    Path("book.md").write_text(BOOK.replace("Stop", "Wait"))
    again = written()
    assert first == whole[0] == again[0]
    assert whole[1] != again[1]
    Path("book/01-One.mp3").write_bytes(b"mine")
    with pytest.raises(SystemExit, match="Will not replace"):
        written()


def test_a_deleted_chapter_leaves_the_folder_and_no_later_one_is_spoken_again(pgpt):
    Path("book.md").write_text(BOOK + "\n# Three\n\nEnd.\n")
    pgpt("say", "--file", "book.md", "-o", "book")
    shutil.copy("book.md", "book/02-Mine.mp3")
    before = contents("book")
    Path("book.md").write_text("# One\n\nGo.\n\n# Three\n\nEnd.\n")
    with before_chapter(2, stop):
        pgpt("say", "--file", "book.md", "-o", "book")
    before["02-Three.mp3"] = before.pop("03-Three.mp3")
    del before["02-Two-2.mp3"]
    assert contents("book") == before


def test_a_stopped_run_in_another_voice_leaves_the_book_whole(pgpt):
    Path("book.md").write_text(BOOK)
    pgpt("say", "--file", "book.md", "-o", "book")
    before = contents("book")
    with before_chapter(2, stop), pytest.raises(SystemExit):
        pgpt("say", "--file", "book.md", "--pitch", 1.2, "-o", "book")
    assert contents("book") == before


def test_the_chapters_of_another_book_or_of_release_0_5_0_are_set_aside(pgpt):
    stamp = f"pgpt chapter {'a' * 32}"
    save_speech(Path("book/01-One.mp3"), np.zeros(800, np.float32), 16000, stamp)
    for number, name in enumerate(("a.md", "b.md"), 1):
        before = contents("book")
        Path(name).write_text(BOOK)
        pgpt("say", "--file", name, "-o", "book")
        assert contents(f"book.old{number}") == before
        assert contents("book").keys() == {"01-One.mp3", "02-Two-2.mp3"}


@pytest.mark.parametrize("output", ["a.m4b", "book"])
def test_a_second_run_to_one_book_is_refused(pgpt, output):
    def again():
        with pytest.raises(SystemExit, match=f"Another run is writing {output}"):
            pgpt("say", "--file", "book.md", "--pitch", 1.2, "-o", output)
        refused.append(True)

    refused = []
    Path("book.md").write_text(BOOK)
    with before_chapter(2, again):
        pgpt("say", "--file", "book.md", "-o", output)
    assert refused == [True]


def test_say_ends_with_the_file_and_its_length(pgpt, capsys):
    pgpt("say", "Go on, and do not stop.", "--format", "wav", "-o", "a.WAV")
    seconds = round(soundfile.info("a.WAV").duration, 1)
    assert capsys.readouterr().err.splitlines()[-1] == f"Wrote a.WAV: {seconds:g} seconds."


@pytest.mark.parametrize("output", ["a.wav", "a.m4b"])
def test_a_format_that_contradicts_the_name_is_an_error(tmp_path, output):
    with pytest.raises(SystemExit, match="--format mp3 contradicts the name"):
        main(["say", "Go.", "--format", "mp3", "-o", str(tmp_path / output)])


def test_an_m4b_has_its_chapter_marks(pgpt):
    books.write_epub("a.epub", ["<p>Go.</p>", "<h1>Two</h1>"])
    for _ in range(2):  # it may replace its own
        pgpt("say", "--file", "a.epub", "-o", "a.m4b")
    with av.open("a.m4b") as container:
        marks, title = container.chapters(), container.metadata["title"]
        seconds = sum(frame.samples / frame.sample_rate for frame in container.decode(audio=0))
    assert (title, [mark["metadata"]["title"] for mark in marks]) == (
        "A Tale",
        ["The Start", "Two"],
    )
    assert 2 < marks[1]["start"] * marks[1]["time_base"] < seconds
    assert marks[1]["end"] * marks[1]["time_base"] == pytest.approx(seconds, abs=0.2)
    assert not Path("a.m4b.chapters").exists()


def test_an_m4b_has_the_books_author_and_cover(pgpt):
    Image.new("RGB", (8, 8)).save(cover := io.BytesIO(), "PNG")
    items = '<item id="p" href="a.png" properties="cover-image"/>'
    items += '<item id="c" href="text/c%201.xhtml" media-type="application/xhtml+xml"/>'
    package = books.PACKAGE.format(items, '<itemref idref="c"/>')
    package = package.replace("</metadata>", "<dc:creator>Zoë</dc:creator></metadata>")
    others = {"OEBPS/book.opf": package, "OEBPS/a.png": cover.getvalue()}
    pgpt("say", "--file", books.write_epub("a.epub", ["<p>Go.</p>"], others), "-o", "a.m4b")
    with av.open("a.m4b") as book:
        assert [book.metadata[tag] for tag in ("title", "artist")] == ["A Tale", "Zoë"]
        assert bytes(next(book.demux(book.streams.video[0]))) == cover.getvalue()
        assert len(book.chapters()) == 1


def test_a_book_may_be_in_m4a_files(pgpt):
    Path("book.md").write_text(BOOK)
    times = []
    for volume in (1, 1, 0.5):
        pgpt("say", "--file", "book.md", "--format", "m4a", "--volume", volume, "-o", "book")
        times.append(Path("book/01-One.m4a").stat().st_mtime_ns)
    assert times[0] == times[1] != times[2]


def test_standard_output_gets_the_stream(pgpt, starter, capsysbinary):
    pgpt("say", "Go. Stop.", "--pitch", 1.2, "--volume", 0.5, "-o", "-")
    with soundfile.SoundFile(io.BytesIO(capsysbinary.readouterr().out)) as file:
        assert file.comment.startswith("Synthetic speech")
        expected = Speech.join(starter.stream("Go. Stop.", pitch=1.2, volume=0.5)).samples
        np.testing.assert_allclose(file.read(), expected, atol=1e-4)
    assert not list(Path().iterdir())
    with pytest.raises(SystemExit, match="A stream cannot be m4a"):
        pgpt("say", "Go.", "--format", "m4a", "-o", "-")


def test_ssml_finds_its_voices_by_name(pgpt, starter):
    Path("cast").mkdir()
    starter.say("Good morning to you all.").save("ann.wav")
    shutil.move("ann.wav", "cast")
    dialogue = '<speak><voice name="ann">Hello.</voice> Hi.</speak>'
    with pytest.raises(SystemExit, match=r"voice 'ann'.*--voices"):
        pgpt("say", dialogue, "-o", "a.wav")
    pgpt("say", dialogue, "--voices", "cast", "-o", "a.wav")
    ann = starter.say("Hello.", "cast/ann.wav").samples
    np.testing.assert_allclose(soundfile.read("a.wav")[0][: len(ann)], ann, atol=1e-4)
