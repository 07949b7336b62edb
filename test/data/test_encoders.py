import io

import av
import numpy as np
import pytest
import soundfile
import tiny

from espnet_pgpt.data.encoders import STREAM_FORMATS, StreamEncoder

SECOND = tiny.sound(16000)


def chunks(name, at_hand=False):
    encoder = StreamEncoder(name, 16000, {"comment": "Made up"}, 24000, at_hand)
    return [encoder.encode(SECOND), encoder.encode(SECOND), encoder.finish()]


@pytest.mark.parametrize("name", STREAM_FORMATS)
def test_a_stream_holds_little_back_and_repeats_itself(name):
    first, second, rest = chunks(name)
    assert len(rest) < 0.5 * min(len(first), len(second))
    assert chunks(name) == [first, second, rest]
    if name == "pcm":
        assert len(first + second + rest) == 2 * 2 * 24000
        return
    with av.open(io.BytesIO(first + second + rest)) as container:
        assert (container.metadata | container.streams.audio[0].metadata)["comment"] == "Made up"
        frames = list(container.decode(audio=0))
    assert sum(frame.samples / frame.sample_rate for frame in frames) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("name", ["wav", "flac"])
def test_samples_at_hand_get_a_header_with_their_length(name):
    content = b"".join(chunks(name, at_hand=True))
    assert b"\xff" * 4 not in content[:100]
    samples, fs = soundfile.read(io.BytesIO(content))
    assert (len(samples), fs) == (48000, 24000)
    assert np.std(samples) == pytest.approx(np.std(SECOND), rel=0.1)
