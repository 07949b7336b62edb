import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import pad

from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.frontend.filterbank import Patches
from espnet_pgpt.layers.sequences import length_mask
from espnet_pgpt.tokenizer import phonetics
from espnet_pgpt.tokenizer.flow import Conditions
from espnet_pgpt.tokenizer.projector import Projector
from espnet_pgpt.tokenizer.quantizer import ResidualQuantizer
from espnet_pgpt.tokenizer.training import TrainableTokenizer
from espnet_pgpt.utils.weights import fingerprint

SPEECH = [torch.from_numpy(tiny.sound(n, seed=n)) for n in (7600, 4100, 6000)]
AUDIO = tiny.padded("speech", SPEECH) | tiny.padded("prompt_speech", SPEECH[::-1])
ATTENDS = {"attention": tiny.ATTENTION}
SPEAKERS = {"speaker_id": torch.tensor([[0], [1], [2]])}


def build(extractor, **changes):
    return TrainableTokenizer(extractor, speakers=3, **tiny.MODELS["tokenizer"] | changes)


def cached(extractor, speech, fill=0, prefix=""):
    rows, batch = [extractor(samples) for samples in speech], {}
    for name in rows[0]:
        batch |= tiny.padded(prefix + name, [row[name] for row in rows], fill)
    return batch


@pytest.fixture(scope="module")
def batch(extractor):
    return cached(extractor, SPEECH) | cached(extractor, SPEECH[::-1], 0, "prompt_") | SPEAKERS


@pytest.fixture(scope="module")
def trained(extractor, batch):
    torch.manual_seed(0)
    model = build(extractor)
    figures = tiny.fit(model, batch, steps=200)
    return model.eval(), *figures


def test_overfits_one_batch(trained):
    _, first, last = trained
    for name in ("speaker_loss", "distillation_loss", "mel_loss"):
        assert last[name] < 0.2 * first[name], name
    for name in ("semantic_loss", "acoustic_loss"):
        assert last[name] < 0.75 * first[name], name
    assert last["semantic_usage1"] > 0.5


def test_the_flow_learns_what_the_regression_cannot(extractor):
    """Two mels with the same conditions: their mean is far from both, and a sample is one."""
    flow = build(extractor).flow
    mel = 0.3 * torch.tensor([1.0, -1.0]).repeat(16)[:, None, None].expand(-1, 1, 32)
    streams, speaker, mask = torch.zeros(32, 1, 64), torch.zeros(32, 32), torch.ones(32, 1).bool()
    given, optimizer = (
        Conditions(streams, speaker, mask),
        torch.optim.Adam(flow.parameters(), 0.003),
    )
    for _ in range(400):
        optimizer.zero_grad()
        sum(flow.losses(*flow.regress(given), mel, mask).values()).backward()
        optimizer.step()
    smooth, hidden = flow.regress(given)
    samples = (smooth + flow.sample(hidden, mask, steps=16, temperature=1.0)).mean((1, 2))
    assert (samples.abs() - 0.3).abs().median() < 0.08
    assert samples.min() < 0 < samples.max()


@given(samples=st.integers(1, 9000))
def test_both_streams_have_a_token_for_every_frame(trained, extractor, samples):
    features = cached(extractor, [torch.from_numpy(tiny.sound(samples))])
    tokens = trained[0].encode(features, features["mel_lengths"] // 2)
    assert tokens.shape == (1, -(-samples // 320), 2, 3)


@torch.no_grad()
def test_padding_and_batch_mates_change_nothing(trained, extractor):
    def run(speech):
        model, features = trained[0], cached(extractor, speech, fill=7.0)
        lengths = features["mel_lengths"] // 2
        tokens = model.encode(features, lengths)
        speaker = model.embed_speaker(features["mel"], features["mel_lengths"])[0]
        mel = model.decode(model.conditions(tokens, lengths, speaker), steps=2, temperature=0.0)
        return [(tokens[i, :n], speaker[i], mel[i, : 2 * n]) for i, n in enumerate(lengths)]

    alone = [run([speech])[0] for speech in SPEECH]
    torch.testing.assert_close(run(SPEECH), alone, atol=1e-3, rtol=1e-3)


def test_padding_changes_no_training_loss_or_codebook(extractor, batch):
    results = []
    for fill in (0.0, 7.0):
        torch.manual_seed(0)
        model = build(extractor)
        stats = model(**batch | cached(extractor, SPEECH, fill))[1]
        results.append((stats, model.state_dict()))
    torch.testing.assert_close(*results)


def test_cached_features_give_the_loss_of_audio(trained, batch):
    losses = []
    for inputs in (batch, AUDIO | SPEAKERS | {"teacher": batch["teacher"]}):
        torch.manual_seed(0)
        losses.append(trained[0](**inputs)[1])
    for name in ("feature_loss", "speaker_loss", "distillation_loss", "mel_loss"):
        torch.testing.assert_close(losses[0][name], losses[1][name])


def test_training_runs_the_frozen_models_once_on_the_crops_in_its_own_precision(extractor):
    model, seen = build(extractor, crop_frames=8).train(), []
    network = extractor.frontends["semantic"].s3prl.upstream.upstream.frontend.model

    def watch(_, inputs):
        seen.append((inputs[0].shape, torch.is_autocast_enabled("cpu")))

    with network.register_forward_pre_hook(watch), torch.autocast("cpu", torch.bfloat16):
        assert model(**AUDIO | SPEAKERS)[0].isfinite()
    assert seen == [((3, 8 * 320), True)]


def test_clips_of_one_length_give_together_what_they_give_alone(extractor):
    clips = [speech[:4000] for speech in SPEECH]
    together = extractor.together(torch.stack([extractor.level(clip) for clip in clips]))
    for row, clip in enumerate(clips):
        own = {name: value[row] for name, value in together.items()}
        torch.testing.assert_close(own, extractor(clip), atol=1e-3, rtol=1e-3)


def test_frozen_weights_stay_frozen_and_out_of_checkpoints(extractor):
    frontends = extractor.frontends.values()
    before, model = fingerprint(frontends), build(extractor)
    tiny.fit(model, AUDIO | SPEAKERS, steps=2)
    assert fingerprint(frontends) == before
    assert not any(module.training for frontend in frontends for module in frontend.modules())
    frozen = {p.data_ptr() for frontend in frontends for p in frontend.parameters()}
    assert frozen
    assert not frozen & {tensor.data_ptr() for tensor in model.state_dict().values()}


def test_streams_train_alone_and_are_then_fixed(extractor, batch):
    model = build(extractor, stream_steps=2)
    flow = fingerprint([model.flow])
    tiny.fit(model, batch, steps=2)
    assert fingerprint([model.flow]) == flow
    streams = fingerprint(model.streams.values())
    tiny.fit(model, batch, steps=2)
    assert fingerprint(model.streams.values()) == streams
    assert fingerprint([model.flow]) != flow


def test_the_streams_share_no_weights(extractor):
    semantic, acoustic = (set(s.parameters()) for s in build(extractor).streams.values())
    assert not semantic & acoustic


def test_each_beats_band_reaches_the_eight_frames_of_its_time_step():
    projector, rows = Projector(size=6, group=8, width=16), torch.randn(1, 24, 6)
    changed = rows.clone()
    changed[0, 8 + 3] += 1
    moved = (projector(changed) != projector(rows)).any(-1)[0]
    assert moved.tolist() == [False] * 8 + [True] * 8 + [False] * 8


def test_patches_have_the_layout_of_beats():
    time = torch.arange(5 * 2560 - 320) / 16000
    tone = torch.sin(2 * torch.pi * 7500 * time) * ((time > 0.35) & (time < 0.45))
    rows = Patches()(tone)
    assert rows.shape == (5 * 8, 256)
    assert rows.max(1).values.argmax() == 8 * 2 + 7


@pytest.mark.parametrize("weight", [0.0, 4.0])
def test_the_frame_loss_ties_regrouped_patches_to_their_time(weight):
    """Each frame is loud or quiet by chance. Its top token must tell which, and not another's."""

    def draw(batch):
        loud = torch.rand(batch, 48) < 0.5
        speech = torch.randn(batch, 48 * 320) * (0.03 + loud).repeat_interleave(320, 1)
        return loud, cached(extractor, speech.roll(-80, 1))  # a mel step is centred on its start

    extractor = FeatureExtractor(tiny.MEL, acoustic={"type": "patches"})
    flow = tiny.MODELS["tokenizer"]["flow"] | ATTENDS
    model = build(extractor, streams=[["acoustic"]], flow=flow, loss_weights={"frame": weight})
    tiny.fit(model, draw(16)[1], steps=60)
    loud, features = draw(16)
    tokens = model.eval().encode(features, torch.full((16,), 48))[:, :, 0, 0]

    def accuracy(shift):
        truth = loud.roll(shift, 1).flatten().float()
        votes = torch.zeros(16).index_add(0, tokens.flatten(), truth - 0.5)
        return ((votes[tokens.flatten()] > 0) == truth).float().mean()

    assert accuracy(0) > 0.9 if weight else accuracy(0) < 0.7
    assert max(map(accuracy, (-3, -2, 2, 3))) < 0.7


def test_quantizer_starts_from_the_data_and_revives_dead_codes():
    quantizer, mask = ResidualQuantizer(4, 3, 8), length_mask(torch.tensor([200]), 200)
    vectors = torch.randn(1, 200, 4) + 50
    codes = quantizer.codes(quantizer(vectors, mask))
    errors = [(codes[..., :n, :].sum(-2) - vectors).square().mean() for n in (1, 2, 3)]
    assert 1 > errors[0] > errors[1] > errors[2]
    for _ in range(200):  # so far from the codes that a single one takes it all
        tokens = quantizer(torch.randn(1, 200, 4) - 50, mask)
    assert quantizer.usage(tokens[0])[0] > 0.7


@torch.no_grad()
def test_calibration_brings_the_regression_closer_to_a_new_recording(trained, extractor):
    model, features = trained[0], cached(extractor, [torch.from_numpy(tiny.sound(16000, seed=9))])
    lengths, mel = features["mel_lengths"] // 2, features["mel"]
    tokens, speaker = model.encode(features, lengths), model.embed_speaker(mel, 2 * lengths)[0]
    given = model.conditions(tokens, lengths, speaker)
    fit = model.flow.calibrate(given.self_prompted(), model.denoise(model.stack(mel), lengths))
    errors = [(model.decode(given, 0, 0, c) - mel).std() for c in (None, fit)]
    assert errors[1] < 0.9 * errors[0]


def test_millions_of_speakers_need_no_head_and_are_still_told_apart(extractor, batch):
    model = TrainableTokenizer(extractor, speakers=5_000_000, **tiny.MODELS["tokenizer"])
    assert sum(parameter.numel() for parameter in model.parameters()) < 1e6
    first, last = tiny.fit(model, batch | {"speaker_id": torch.tensor([[7], [4_999_999], [7]])}, 40)
    assert last["speaker_loss"] < 0.2 * first["speaker_loss"]


def test_phonetic_losses_learn_which_symbol_each_token_is(monkeypatch):
    monkeypatch.setattr(phonetics, "FLAT_STEPS", 3)
    monkeypatch.setattr(phonetics, "LISTENING_STEPS", 30)
    losses, table = phonetics.PhoneticLosses(6, 6, 6, 16, 2), torch.eye(6)
    optimizer = torch.optim.Adam(losses.parameters(), 0.2)
    for step in range(60):
        texts = [pad(2 + torch.randperm(4), (1, 1)) for _ in range(4)]
        rows = [text.repeat_interleave(torch.randint(2, 7, (6,))) for text in texts]
        tokens, lengths = tiny.padded("tokens", rows).values()
        mask, mel = length_mask(lengths, tokens.shape[1]), torch.randn(*tokens.shape, 32)
        texts[0] = torch.tensor([0])  # a transcript that could not be read
        found = losses(table[tokens], tokens, mel, mask, texts, step)
        assert ("symbol" in found) == (step >= 30)
        optimizer.zero_grad()
        sum(found.values()).backward()
        optimizer.step()
    assert (losses.state(table).argmax(-1) // 2)[2:].tolist() == [2, 3, 4, 5]


def test_phonetic_training_ends_with_the_streams_steps(extractor, batch):
    stream = tiny.MODELS["tokenizer"]["stream"] | {"kernel": 3}
    model = build(
        extractor, phonetic=True, symbols=8, stream=stream, stream_steps=1, crop_frames=16
    )
    first, last = tiny.fit(model, batch | tiny.padded("text", [torch.tensor([0, 5, 0])] * 3), 2)
    assert "envelope_loss" in first
    assert "envelope_loss" not in last


def test_fixed_codebooks_have_the_librarys_state_and_give_its_tokens():
    trained, fixed = (ResidualQuantizer(8, 3, 16, learns) for learns in (True, False))
    vectors, mask = torch.randn(2, 200, 8), torch.rand(2, 200) < 0.9
    trained(vectors, mask)
    fixed.load_state_dict(trained.eval().state_dict())
    assert fingerprint([fixed]) == fingerprint([trained])
    assert torch.equal(fixed(vectors, mask)[mask], trained.rvq(vectors[mask][None])[1][0])
