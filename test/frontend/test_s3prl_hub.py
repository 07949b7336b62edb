import argparse
import random
import re
import sys
from pathlib import Path

import checkpoints
import numpy as np
import pytest
import s3prl
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from s3prl.nn import S3PRLUpstream
from s3prl.util import download

from espnet_pgpt import InputError
from espnet_pgpt.frontend.extractor import build_frontend
from espnet_pgpt.frontend.s3prl_guard import running_no_code
from espnet_pgpt.frontend.s3prl_hub import at_frame_rate

PUBLISHED = {
    "hubert_base": ("hubert", "hubert_base_ls960.pt"),
    "wavlm_large": ("wavlm", "wavlm_large.pt"),
    "xls_r_300m": ("wav2vec2", "xlsr2_300m.pt"),
}


def sound(samples):
    return torch.from_numpy(tiny.sound(samples))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that S3PRL's downloads come from."""

    def fetch(url, target):
        target.write_bytes((tmp_path / Path(url).name).read_bytes())

    monkeypatch.setattr(download, "_download_dir", tmp_path / "cache")
    for name in ("_download_url_to_file", "_download_url_to_file_requests"):
        monkeypatch.setattr(download, name, fetch)
    return tmp_path


def local(folder, family, layer=2, **changes):
    weights = checkpoints.write_s3prl(folder / "model.pt", family, **changes)
    return {"type": "s3prl", "upstream": f"{family}_local", "weights": weights, "layer": layer}


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_upstream_by_name_gives_each_of_s3prls_own_layers(served, name):
    family, file = PUBLISHED[name]
    checkpoints.write_s3prl(served / file, family)
    speech = sound(6400)
    states, _ = S3PRLUpstream(name).eval()(speech[None], torch.tensor([len(speech)]))
    assert len(states) == 4
    for layer, expected in enumerate(states):
        frontend = build_frontend("s3prl", upstream=name, layer=layer, subtract_mean=False)
        assert len(frontend.model.model.encoder.layers) == min(layer + 1, 3)
        torch.testing.assert_close(frontend(speech), expected[0])


def test_an_upstream_at_100_hz_is_averaged_in_pairs():
    speech = sound(6400)
    rows = S3PRLUpstream("fbank")(speech[None], torch.tensor([len(speech)]))[0][0][0]
    frontend = build_frontend("s3prl", upstream="fbank", layer=0, subtract_mean=False)
    torch.testing.assert_close(frontend(speech), (rows[::2] + rows[1::2]) / 2)


@given(stride=st.sampled_from([80, 160, 240, 320, 640, 800, 16000]), frames=st.integers(1, 120))
def test_a_frame_is_the_mean_over_its_own_20_ms_at_any_rate(stride, frames):
    rows = torch.randn(-(-frames * 320 // stride), 2)
    each_sample = rows.repeat_interleave(stride, 0)[: frames * 320]
    expected = each_sample.view(frames, 320, 2).mean(1)
    torch.testing.assert_close(at_frame_rate(rows, stride, frames), expected)


@pytest.mark.parametrize("family", ["hubert", "wavlm", "wav2vec2", None])
def test_any_length_gives_its_frames_and_the_same_ones_each_time(tmp_path, family):
    conf = local(tmp_path, family) if family else {"type": "s3prl", "upstream": "mfcc", "layer": 0}
    frontend = build_frontend(**conf)
    for samples in (1, 320, 321, 640, 960, 5000):
        found = frontend(sound(samples))
        assert found.shape == (-(-samples // 320), frontend.size)
        assert torch.equal(found, frontend(sound(samples)))
        assert found.mean(0).abs().max() < 1e-4


@pytest.mark.parametrize("family", ["hubert", "wavlm", "wav2vec2"])
def test_a_training_batch_gives_what_each_clip_gives_alone(tmp_path, family):
    frontend, clips = build_frontend(**local(tmp_path, family)), sound(12800).view(2, -1)
    alone = torch.stack([frontend(clip) for clip in clips])
    torch.testing.assert_close(frontend.together(clips), alone, atol=1e-4, rtol=0)
    with torch.autocast("cpu", torch.bfloat16):
        assert (frontend.together(clips) - alone).norm() < 0.1 * alone.norm()


def test_it_leaves_the_random_generators_and_torch_alone(tmp_path):
    def state():
        generators = torch.get_rng_state(), np.random.get_state()[1]
        return *(g.tolist() for g in generators), np.random.get_state()[2], random.getstate()

    conf, load = local(tmp_path, "wavlm"), torch.load
    before = state()
    build_frontend(**conf)(sound(960))
    assert state() == before
    assert torch.load is load


@pytest.mark.parametrize("family", ["hubert", "wavlm", "wav2vec2"])
@pytest.mark.parametrize("kind", [str, str.encode])
def test_a_setting_that_s3prl_would_evaluate_is_refused(tmp_path, family, kind):
    code = kind(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="has code in place of a setting"):
        build_frontend(**local(tmp_path, family, conv_feature_layers=code))
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_that_s3prl_would_unpickle_in_full_is_refused(served):
    class Payload:
        def __reduce__(self):
            return Path.touch, (served / "ran",)

    torch.save({"Config": Payload()}, served / "distilhubert_ls960_4-8-12.ckpt")
    with pytest.raises(InputError, match="holds more than weights"):
        build_frontend("s3prl", upstream="distilhubert", layer=1)
    assert not (served / "ran").exists()


def test_the_guard_reaches_every_upstream_that_evaluates_text():
    root = Path(s3prl.__file__).parent
    sources = (
        p for p in root.glob("upstream/**/*.py") if re.search(rb"[ (]eval\([^)]", p.read_bytes())
    )
    names = [".".join(path.relative_to(root.parent).with_suffix("").parts) for path in sources]
    assert "s3prl.upstream.wavlm.WavLM" in names
    with running_no_code():
        assert [name for name in names if not hasattr(sys.modules.get(name), "eval")] == []


def test_an_older_upstreams_stored_arguments_are_read(tmp_path):
    torch.save({"Args": argparse.Namespace(seed=1)}, tmp_path / "old.ckpt")
    with running_no_code():
        assert torch.load(tmp_path / "old.ckpt", weights_only=False)["Args"].seed == 1


def test_an_error_page_in_s3prls_cache_is_named(served):
    (served / "wavlm_large.pt").write_text("Entry not found")
    with pytest.raises(InputError, match=r"cache/\w+\.wavlm_large\.pt is damaged"):
        build_frontend("s3prl", upstream="wavlm_large", layer=1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"upstream": "WavLM-Large", "weights": None}, "Try wavlm_large"),
        ({"upstream": "FileLock", "weights": None}, "no published upstream"),
        ({"weights": None}, "needs `weights`"),
        ({"upstream": "wavlm_large"}, "takes no `weights`"),
        ({"upstream": "wavlm_url"}, "takes no `weights`"),
        ({"upstream": "hubert_local"}, "not a valid checkpoint"),
        ({"layer": 4}, "layers 0 to 3, and no layer 4"),
        ({"layer": -1}, "no layer -1"),
        ({"sha256": "0" * 64}, "has the SHA-256"),
    ],
)
def test_a_mistaken_setting_is_named(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        build_frontend(**local(tmp_path, "wavlm") | change)


def test_a_missing_weight_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"Missing key.*layers\.3"):
        build_frontend(**local(tmp_path, "hubert", encoder_layers=4))
