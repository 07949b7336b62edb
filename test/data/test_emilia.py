import layouts
import pytest
import stages

from espnet_pgpt import InputError
from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.corpora.transcripts import fault_in
from espnet_pgpt.data.tables import iter_data_dir, read_table
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.text.mandarin import split_syllable


def prepare(root, output):
    stages.run("prepare_emilia", root, output)
    return {name: list(iter_data_dir(output / name)) for name in ("train", "dev", "test")}


def test_every_layout_is_read_in_place_and_held_out_by_speaker(tmp_path):
    sets = prepare(layouts.write_emilia(tmp_path / "my corpus"), tmp_path)
    speakers = [{u.speaker for u in members} for members in sets.values()]
    assert sum(map(len, speakers)) == len(set().union(*speakers)) == 9
    seconds = {
        text: len(samples) / 24000 for name in ("en", "zh") for text, samples in layouts.clips(name)
    }
    for members in sets.values():
        assert {u.speaker[:2] for u in members} == {"EN", "ZH"}
        assert [u.id for u in members] == sorted(u.id for u in members)
        for utterance in members:
            found = len(read_audio(utterance.audio, 16000)) / 16000
            assert found == pytest.approx(seconds[utterance.text], abs=0.07)


def test_bad_clips_and_a_cut_tar_are_counted_by_reason(tmp_path, capsys):
    root, records = (
        layouts.write_emilia(tmp_path / "corpus"),
        list(layouts.emilia_clips("en", 5, 4)),
    )
    records[0][0]["language"] = "de"
    records[1][0]["text"] = "go " * 7
    del records[2][0]["duration"]
    layouts.write_emilia_tar(root / "Emilia/EN/EN-B000005.tar", records)
    (root / "Emilia/EN/EN-B000006.tar").write_bytes(b"not a tar")
    assert sum(map(len, prepare(root, tmp_path).values())) == 19
    reasons = ["another language", "repetition loop", "damaged record", "damaged tar"]
    assert list(read_table(tmp_path / "filtered").values()) == reasons
    assert "repetition loop: 1" in capsys.readouterr().err


def test_a_corpus_that_is_mostly_bad_or_absent_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="Set EMILIA"):
        prepare(tmp_path, tmp_path)
    records = [(r | {"duration": 600}, audio) for r, audio in layouts.emilia_clips("en", 0, 2)]
    layouts.write_emilia_tar(tmp_path / "EN-B000000.tar", records)
    with pytest.raises(InputError, match=r"Most of the corpus.*too few words for its length: 2"):
        prepare(tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("text", "language", "fault"),
    [
        (" No, no, no, the café's shut since 1999.", "en", None),
        ("我用iPhone看了看，谢谢谢谢。", "zh", None),
        (" ... ", "en", "no words"),
        ("and then 그녀는 left", "en", "stray script"),
        ("and then 她 left", "en", "another language"),
        ("only English here", "zh", "another language"),
        ("it is 1000000000000000", "en", "long run of digits"),
        ("I mean, I mean, I mean, I mean, yes", "en", "repetition loop"),
        ("好的好的好的好的好的", "zh", "repetition loop"),
        ("Yes", "en", "too few words for its length"),
        (" ".join(map(str, range(50))), "en", "too many words for its length"),
    ],
)
def test_transcript_faults(text, language, fault):
    assert fault_in(text, language, seconds=4) == fault


def test_mandarin_phonemes_agree_with_aishells_pinyin(real_speech, tmp_path):
    """docs/corpora.md quotes these figures."""
    rows = [
        line.split("\t") for line in (real_speech / "mandarin/text.tsv").read_text().splitlines()
    ]
    records = []
    for key, speaker, text, _ in rows:
        samples = read_audio(real_speech / f"mandarin/{key}.opus", 24000)
        record = {"id": key, "speaker": speaker, "text": text, "language": "zh"}
        records.append((record | {"duration": len(samples) / 24000}, layouts.mp3(samples, 24000)))
    layouts.write_emilia_tar(tmp_path / "ZH-B000000.tar", records)
    texts = {
        u.id.partition("+")[2]: u.text for us in prepare(tmp_path, tmp_path).values() for u in us
    }
    encoder, pairs = TextEncoder(PHONEMES, ["zh"]), []
    for key, _, _, pinyin in rows:
        spelt = " ".join(PHONEMES[index] for index in encoder(texts[key])[1:-1]).split(" <space> ")
        pairs += zip(spelt, (" ".join(split_syllable(s)) for s in pinyin.split()), strict=True)
    agreed = sum(a == b for a, b in pairs), sum(a[:-1] == b[:-1] for a, b in pairs)
    assert (len(pairs), *agreed) == (369, 351, 363)
