import pytest

from espnet_pgpt.recordings.matching import read_script
from espnet_pgpt.utils.subtitles import spoken_words

SRT = """\
1
00:00:01,000 --> 00:00:03,000
<i>It was</i>
1984

2
00:00:03,500 --> 00:00:05,000
{\\an8}[door slams]

3
00:00:05,000 --> 00:00:07,000 X1:40 X2:600
- ANN: Tom & I left.
- No. (laughs)

4
00:00:07,000 --> 00:00:08,000
No.
"""
VTT = """\
WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

first cue
00:01.000 --> 00:03.000 align:start
<v Ann>It<00:00:01.500><c> was</c>

NOTE not spoken

00:03.000 --> 00:03.010
It was

empty
00:03.010 --> 00:03.020

rolling
00:03.020 --> 00:05.000
It was
1984

00:05.000 --> 00:07.000
&gt;&gt; Tom &amp; I left. ♪ la la ♪ No. No.
"""
ROLLING = "WEBVTT\n" + "".join(
    f"\n00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n"
    for n, text in enumerate([" \nIt was", "It was\n ", "It was\n1984 Tom & I left.", "No. No."])
)


@pytest.mark.parametrize(
    "content",
    [
        SRT.encode(),
        SRT.replace("\n", "\r\n").encode("utf-16"),
        SRT.replace("\n\n", "\n").encode(),
        SRT.replace("\n\n", "\n \n\n").replace(",000", ".000").encode(),
        SRT.replace("\n", "\n\n").encode(),
        ("My talk\n\n" + SRT).encode(),
        VTT.encode("utf-8-sig"),
        ROLLING.encode(),
    ],
)
def test_only_the_spoken_words_are_read_and_each_once(tmp_path, content):
    (tmp_path / "a.srt").write_bytes(content)
    assert read_script(tmp_path / "a.srt") == "It was 1984 Tom & I left. No. No."


@pytest.mark.parametrize("header", ["WEBVTT\n\n", ""])
def test_a_line_that_two_people_say_is_kept_twice(header):
    cues = ["<v Ann>Good night.", "<v Bob>Good night.", "Sleep\nwell.", "You\ntoo.", "too.\nBye."]
    text = "".join(f"00:0{n}.000 --> 00:0{n}.900\n{cue}\n\n" for n, cue in enumerate(cues))
    assert spoken_words(header + text) == "Good night. Good night. Sleep well. You too. too. Bye."
