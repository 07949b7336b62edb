"""The `pgpt` commands that read a document: `say` and `text`."""

import argparse
import json
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_pgpt.cli.commands import check_paths, decoding, load, report_audio
from espnet_pgpt.constants import FORMATS, VERSION, VOICE_ENDING
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.ownership import check_replaceable, save_text

if TYPE_CHECKING:
    from espnet_pgpt.synthesis.outputs import Write
    from espnet_pgpt.synthesis.speech import Speech
    from espnet_pgpt.text.documents.document import Document
    from espnet_pgpt.text.encoder import TextEncoder
    from espnet_pgpt.text.passages import Passage


def document_of(args: argparse.Namespace) -> "Document":
    from espnet_pgpt.text.documents.reading import read_document
    from espnet_pgpt.utils.files import decode

    source = args.file or args.text
    if source is None and sys.stdin.isatty():
        raise InputError("Give the text as an argument, in a --file, or on standard input.")
    if source in (None, "-"):
        source = decode(sys.stdin.buffer.read(), "Standard input")
    return read_document(source, args.lexicon, args.skip_unspeakable)


@contextmanager
def advising() -> Iterator[None]:
    """Name the options that mend a text with words in another script."""
    from espnet_pgpt.text.passages import Unspeakable

    try:
        yield
    except Unspeakable as error:
        advice = "Give them a reading in a --lexicon, or leave them out with --skip-unspeakable."
        raise InputError(f"{error}\n{advice}") from error


def find_voices(document: "Document", folder: Path) -> dict[str, Path]:
    """Return the file of each voice that SSML names: by its path from `folder`, or by its stem."""
    from espnet_pgpt.data.audio import ENDINGS

    blocks = (block for chapter in document.chapters for block in chapter.blocks)
    names = {block.styles[0].voice for block in blocks if block.styles}
    found = {}
    for name in sorted(filter(None, names)):
        paths = (folder / f"{name}{ending}" for ending in ("", VOICE_ENDING, *sorted(ENDINGS)))
        if (path := next(filter(Path.is_file, paths), None)) is None:
            raise InputError(
                f"The SSML asks for the voice {name!r}, and {folder.absolute()} has no recording "
                "or .voice of that name. Give their folder as --voices."
            )
        found[name] = path
    return found


class Narrator:
    """Speaks a document's passages, with the model and the voices that the options name."""

    def __init__(self, args: argparse.Namespace, named: dict[str, Path]) -> None:
        self.model, self.seed, self.ended = load(args), args.seed, True
        self.settings = self.model.synthesizer.settings(**decoding(args))
        self.pitch, self.volume = args.pitch, args.volume
        refs: dict[str | None, Path | None] = {name: path for name, path in named.items()}
        if args.ref or not named or self.model.synthesizer.builtin_voice:
            refs[None] = args.ref
        self.voices = {name: self.model.voice(ref) for name, ref in refs.items()}

    def read(self, document: "Document") -> list["Passage"]:
        from espnet_pgpt.synthesis.narration import restyle

        with advising():
            return restyle(self.model.read(document), self.pitch, self.volume)

    def fingerprint(self) -> object:
        """Return all but the text that decides the audio."""
        from espnet_pgpt.synthesis.voice import digest
        from espnet_pgpt.utils.weights import fingerprint

        parts = self.model.synthesizer
        voices = {name: digest(voice.tensors) for name, voice in self.voices.items()}
        return VERSION, fingerprint([parts]), parts.precision, self.settings, self.seed, voices

    def speak(
        self, passages: Sequence["Passage"], name: str, chunked: bool = False
    ) -> Iterator["Speech"]:
        from espnet_pgpt.synthesis.narration import cue, narrate
        from espnet_pgpt.utils.progress import progress

        parts = self.model.synthesizer
        cues = cue(parts, passages, self.voices, self.seed, self.settings)
        with progress(len(passages), name, hide=len(passages) == 1) as bar:
            for piece in narrate(parts, cues, chunked):
                self.ended &= piece.ended
                yield piece
                bar.update(len(piece.sentences))


@contextmanager
def writing_stdout(kind: str, fs: int, is_short: bool) -> Iterator["Write"]:
    from espnet_pgpt.data.encoders import StreamEncoder, waits_for_length
    from espnet_pgpt.synthesis.outputs import SYNTHETIC

    def send(content: bytes) -> None:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()

    encoder = StreamEncoder(kind, fs, {"comment": SYNTHETIC}, fs, waits_for_length(kind, is_short))
    yield lambda samples: send(encoder.encode(samples))
    send(encoder.finish())


def write_file(narrator: Narrator, document: "Document", args: argparse.Namespace) -> float:
    """Return its length in seconds."""
    from espnet_pgpt.synthesis.outputs import writing_speech
    from espnet_pgpt.synthesis.speech import Timed, subtitles

    passages, fs = narrator.read(document), narrator.model.fs
    sentences, written = list[Timed](), 0
    with (
        writing_stdout(args.format, fs, len(passages) == 1)
        if args.output is None
        else writing_speech(args.output, fs)
    ) as write:
        for piece in narrator.speak(passages, "say", chunked=args.output is None):
            sentences += (sentence.later(written / fs) for sentence in piece.sentences)
            write(piece.samples)
            written += len(piece.samples)
    if args.subtitles:
        save_text(args.subtitles, subtitles(sentences))
    return written / fs


def write_book(narrator: Narrator, document: "Document", args: argparse.Namespace) -> float:
    from espnet_pgpt.cli.books import Book

    book = Book(document, narrator.read(document), args.output, args.format, narrator.fingerprint())
    check_paths({"the reference": args.ref}, *(track.path for track in book.tracks))
    return book.write(narrator.speak, narrator.model.fs)


def choose_format(given: str | None, default: str, choices: Collection[str], where: str) -> str:
    if given and given not in choices:
        raise InputError(f"{where} cannot be {given}. Give --format {', '.join(choices)}.")
    return given or default


def say(args: argparse.Namespace) -> None:
    """Speak a text or a document: to one file, to standard output, or as a book."""
    from espnet_pgpt.cli.books import is_book, is_m4b
    from espnet_pgpt.data.encoders import STREAM_FORMATS
    from espnet_pgpt.synthesis.outputs import audio_format

    args.output = None if args.output == Path("-") else args.output
    inputs = {"the reference": args.ref, "the text": args.file, "the lexicon": args.lexicon}
    check_paths(inputs, args.output, args.subtitles)
    as_book = args.output is not None and is_book(args.output)
    if args.output is None:
        if sys.stdout.isatty():
            raise InputError("Standard output is a terminal. Pipe it to a player, or name a file.")
        args.format = choose_format(args.format, "wav", STREAM_FORMATS, "A stream")
    elif as_book and args.subtitles:
        raise InputError("--subtitles needs one audio file, and not a book.")
    elif as_book and not is_m4b(args.output):
        args.format = choose_format(args.format, "mp3", FORMATS, "A chapter")
    elif audio_format(args.output) != args.format and args.format:
        raise InputError(
            f"--format {args.format} contradicts the name {args.output}. A file's ending gives "
            "its format, so leave --format out."
        )
    if not as_book or is_m4b(args.output):
        check_replaceable(filter(None, [args.output, args.subtitles]))
    document = document_of(args)
    named = find_voices(document, args.voices or (args.file.parent if args.file else Path()))
    check_paths({f"the voice {name}": path for name, path in named.items()}, args.output)
    narrator = Narrator(args, named)
    seconds = (write_book if as_book else write_file)(narrator, document, args)
    if not narrator.ended:
        print("The model did not come to an end, and was cut off.", file=sys.stderr)
    if args.output:
        report_audio(args.output, seconds)


def encoder_of(model: str | None) -> "TextEncoder":
    """Return a pack's text front end without its weights, or else that of both languages."""
    from espnet_pgpt.pack.archive import opened, read_settings
    from espnet_pgpt.text.encoder import LANGUAGES, PHONEMES, TextEncoder
    from espnet_pgpt.text.marks import MARKS

    if model is None:
        return TextEncoder([*PHONEMES, *MARKS], list(LANGUAGES))
    with opened(model) as directory:
        conf = read_settings(directory, model)["text"]
        pieces = conf["bpemodel"] and str(directory / conf["bpemodel"])
        return TextEncoder(conf["symbols"], conf["languages"], pieces)


def text(args: argparse.Namespace) -> None:
    """Print each word as it will be spoken, with its phonemes. No audio is made."""
    from espnet_pgpt.text.passages import pronounce

    with advising():
        words = pronounce(document_of(args), encoder_of(args.model))
    if args.json:
        print(json.dumps(words, ensure_ascii=False))
    else:
        print("\n".join(f"{word}\t{' '.join(phonemes)}" for word, phonemes in words))
