import re
import zipfile

import pytest

from espnet_pgpt.text import english, homographs
from espnet_pgpt.text.words import find_words


@pytest.mark.parametrize(
    ("text", "sounds"),
    [
        ("they [lead]", "L IY1 D"),
        ("a pipe made of [lead] and zinc", "L EH1 D"),
        ("a [live] show", "L AY1 V"),
        ("Most of them [live] in Paris.", "L IH1 V"),
        ("the [record]", "R EH1 K ER0 D"),
        ("We will [record] it.", "R AH0 K AO1 R D"),
        ("a [wound]", "W UW1 N D"),
        ("have [read]", "R EH1 D"),
        ("She likes to [read].", "R IY1 D"),
        ("It [contrasts] the two [records]", "R EH1 K ER0 D Z"),
        ("I will [résumé]", "R EH1 Z AH0 M EY2"),
        ("I HAVE [READ] IT", "R EH1 D"),
    ],
)
def test_the_context_chooses(text, sounds):
    word = re.findall(r"\[(\w+)\]", text)[-1].lower().replace("é", "e")
    words = find_words(re.sub(r"[\[\]]", "", text))
    assert [found.reading for found in words if found.text == word] == [sounds]


def test_the_weights_and_the_readings_belong_together():
    options = [reading for found in homographs.readings().values() for reading in found]
    owners = {name for reading in options for name in (reading.name, *reading.role.split())}
    with zipfile.ZipFile(homographs.WEIGHTS) as archive:
        assert {*archive.namelist()} <= owners
    assert {sound for reading in options for sound in reading.phonemes.split()} <= {
        *english.PHONEMES
    }
