"""Small corpora in the true layouts, of real speech where ../shared has it."""

import functools
import io
import json
import random
import tarfile

import numpy as np
import soundfile
import tiny

from espnet_pgpt.data.audio import read_audio, resample
from espnet_pgpt.data.corpora import librispeech
from espnet_pgpt.recipe import synthetic
from espnet_pgpt.text import espeak

SPEECH = tiny.ROOT.parent / "shared/speech"
LIBRITTS = {
    "train-clean-100": ["19", "1919"],
    "train-clean-360": ["100"],
    "train-other-500": ["8"],
    "dev-clean": ["84"],
    "dev-other": ["116"],
    "test-clean": ["61"],
    "test-other": ["367"],
}


def spoken(text, voice):
    return text, resample(espeak.synthesize(text, voice, 220, 50), espeak.FS, 24000)


@functools.cache
def clips(language):
    """Return sixteen short `(text, samples at 24 kHz)`."""
    if not SPEECH.is_dir():
        generator = random.Random(0)
        texts = [
            synthetic.sentence(generator) if language == "en" else "今天天气很好。"
            for _ in range(16)
        ]
        return [spoken(text, "en-us" if language == "en" else "cmn") for text in texts]
    if language == "zh":
        rows = [
            line.split("\t") for line in (SPEECH / "mandarin/text.tsv").read_text().splitlines()
        ]
        found = [(row[2], SPEECH / f"mandarin/{row[0]}.opus") for row in rows]
    else:
        utterances = librispeech.find_utterances(SPEECH / "LibriSpeech")
        found = [(u.text.capitalize() + ".", u.audio) for u in utterances if 15 < len(u.text) < 25]
    return [(text, read_audio(path, 24000)) for text, path in found[:16]]


def write_recordings(folder):
    """Six clips of one's own, each with its transcript beside it."""
    for number, (text, samples) in enumerate(clips("en")[:6]):
        soundfile.write(folder / f"take {number}.flac", samples, 24000)
        (folder / f"take {number}.txt").write_text(text)


def write_libritts(root, edition="LibriTTS"):
    pool = iter(clips("en"))
    for subset, speakers in LIBRITTS.items():
        for speaker in speakers:
            chapter = root / edition / subset / speaker / "7"
            chapter.mkdir(parents=True)
            rows = [f'{speaker}_7_000000_000009\t"No wav\t"No wav\n']
            for sentence in range(2):
                key, (text, samples) = f"{speaker}_7_000001_{sentence:06d}", next(pool)
                soundfile.write(chapter / f"{key}.wav", samples, 24000)
                (chapter / f"._{key}.wav").write_bytes(b"\0\5\x16\7")
                (chapter / f"{key}.normalized.txt").write_text(f'"{text}')
                (chapter / f"{key}.original.txt").write_text("original")
                rows.append(f'{key}\toriginal\t"{text}\n')
            (chapter / f"{speaker}_7.trans.tsv").write_text("".join(rows))
            (chapter / f"{speaker}_7.book.tsv").write_text("book\n")
    if edition == "LibriTTS_R":
        name = "libritts_r_failed_speech_restoration_examples"
        listed = b"./train-clean-100/1919/7/1919_7_000001_000001.wav\n"
        members = [(f"{name}/train-clean-100_bad_sample_list.txt", listed)]
        write_tar(root / edition / f"{name}.tar.gz", members)
    return root / edition


def mp3(samples, fs):
    stream = io.BytesIO()
    soundfile.write(stream, np.clip(resample(samples, 24000, fs), -1, 1), fs, format="MP3")
    return stream.getvalue()


def write_commonvoice(root, speakers=4):
    """Four clips a speaker, each with a second of silence and a click at both ends."""
    (folder := root / "cv-corpus-17.0-2024-03-15/zh-CN/clips").mkdir(parents=True)
    rows, edge = ["client_id\tpath\tsentence_id\tsentence\tup_votes\n"], np.zeros(24000)
    edge[2400:2410] = 0.5
    for number, (text, samples) in enumerate(clips("zh")[: 4 * speakers]):
        name = f"common_voice_zh-CN_{18000000 + number}.mp3"
        (folder / name).write_bytes(mp3(np.concatenate([edge, samples, edge[::-1]]), 48000))
        rows.append(f'{"abcd"[number // 4] * 128}\t{name}\t5f3a\t"{text}\t2\n')
    (folder.parent / "validated.tsv").write_text("".join(rows))
    return root


def emilia_clips(language, batch, count, yodas=False):
    """Yield `(record, mp3)`, two a speaker."""
    for number, (text, samples) in enumerate(clips(language)[:count]):
        speaker = f"{language.upper()}_B{batch:05d}_S{number // 2:05d}"
        key = f"{speaker}_W{number:06d}"
        record = {"text": f" {text}", "duration": len(samples) / 24000, "language": language}
        if yodas:
            record |= {
                "_id": f"-a_B-c_{language}_W{number:06d}",
                "speaker": f"{language.upper()}_-a_B-c_SPEAKER_{number // 2}",
            }
        else:
            wav = f"{speaker[:9]}/{speaker}/mp3/{key}.mp3"
            record |= {"id": key, "speaker": speaker, "wav": wav, "dnsmos": 3.2}
        yield record, mp3(samples, (24000, 32000, 44100)[number % 3])


def write_tar(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))


def write_emilia_tar(path, records):
    """All the audio comes first, so members must be paired by their stems."""
    stems = [(record.get("id") or record["_id"], record, audio) for record, audio in records]
    sounds = [(f"{stem}.mp3", audio) for stem, _, audio in stems]
    write_tar(path, sounds + [(f"{stem}.json", json.dumps(r).encode()) for stem, r, _ in stems])


def write_emilia_jsonl(path, records):
    lines = []
    for record, audio in records:
        (path.parent / record["wav"]).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / record["wav"]).write_bytes(audio)
        lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    path.write_text("".join(lines))


def write_emilia(root):
    """Both layouts, and YODAS."""
    write_emilia_tar(root / "Emilia/EN/EN-B000000.tar", emilia_clips("en", 0, 6))
    write_emilia_tar(root / "Emilia-YODAS/EN/EN-B000000.tar", emilia_clips("en", 0, 4, yodas=True))
    write_emilia_jsonl(root / "raw/ZH/ZH_B00001.jsonl", emilia_clips("zh", 1, 8))
    return root
