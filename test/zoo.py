"""ESPnet's LibriTTS baselines and their vocoder, as they are published, but narrow and random.

The settings are those of egs2/libritts/tts1 in espnet/espnet, and of egs/libritts/voc1 in
kan-bayashi/ParallelWaveGAN. A config has only keys that ESPnet wrote in 2021.
"""

import argparse
import copy
import shutil
import tarfile
from pathlib import Path

import h5py
import numpy as np
import tiny
import torch
from espnet2.gan_tts.hifigan import HiFiGANGenerator
from espnet2.main_funcs.pack_funcs import pack
from espnet2.tasks.tts import TTSTask
from espnet_model_zoo.downloader import ModelDownloader, str_to_hash

from espnet_pgpt.text import english

XVECTOR = Path(__file__).parent / "scoring/baselines/xvector"
TOKENS = ["<blank>", "<unk>", *english.PHONEMES, *",.'!?", "...", "<sos/eos>"]
FRAMES = {"fs": 24000, "n_fft": 2048, "hop_length": 300}
STACKS = {"adim": 8, "aheads": 2, "elayers": 1, "eunits": 8, "dlayers": 1, "dunits": 8}
STACKS |= {"postnet_layers": 5, "postnet_chans": 8, "positionwise_layer_type": "conv1d"}
STACKS |= {"encoder_normalize_before": True, "decoder_normalize_before": True}
STACKS |= {"spk_embed_dim": 512, "spk_embed_integration_type": "add", "reduction_factor": 1}

COMMON = {
    "train_data_path_and_name_and_type": [
        ["dump/raw/train-clean-460/text", "text", "text"],
        ["dump/xvector/train-clean-460/xvector.scp", "spembs", "kaldi_ark"],
    ],
    "token_list": TOKENS,
    "odim": None,
    "model_conf": {},
    "use_preprocessor": True,
    "token_type": "phn",
    "bpemodel": None,
    "non_linguistic_symbols": None,
    "cleaner": "tacotron",
    "g2p": "g2p_en_no_space",
    "feats_extract": "fbank",
    "feats_extract_conf": FRAMES | {"win_length": 1200, "fmin": 80, "fmax": 7600, "n_mels": 80},
    "normalize": "global_mvn",
    "normalize_conf": {"stats_file": "exp/stats/feats_stats.npz"},
}
TRANSFORMER = {
    "tts": "transformer",
    "tts_conf": STACKS
    | {"embed_dim": 0, "eprenet_conv_layers": 0, "eprenet_conv_filts": 0, "eprenet_conv_chans": 0}
    | {"dprenet_units": 8, "use_scaled_pos_enc": True, "num_layers_applied_guided_attn": 1},
}
FASTSPEECH2 = {
    "tts": "fastspeech2",
    "tts_conf": STACKS
    | {"encoder_type": "conformer", "decoder_type": "conformer"}
    | {"conformer_pos_enc_layer_type": "rel_pos", "conformer_self_attn_layer_type": "rel_selfattn"}
    | {"positionwise_conv_kernel_size": 3, "pitch_predictor_layers": 5}
    | {f"{name}_predictor_chans": 8 for name in ("duration", "pitch", "energy")},
    "pitch_extract": "dio",
    "pitch_extract_conf": FRAMES | {"f0max": 400, "f0min": 80, "reduction_factor": 1},
    "pitch_normalize": "global_mvn",
    "pitch_normalize_conf": {"stats_file": "exp/stats/pitch_stats.npz"},
    "energy_extract": "energy",
    "energy_extract_conf": FRAMES | {"win_length": 1200, "reduction_factor": 1},
    "energy_normalize": "global_mvn",
    "energy_normalize_conf": {"stats_file": "exp/stats/energy_stats.npz"},
}
VITS = {
    "tts": "vits",
    "tts_conf": {
        "generator_type": "vits_generator",
        "generator_params": {"spks": -1, "spk_embed_dim": 512, "global_channels": 8}
        | {"hidden_channels": 8, "text_encoder_blocks": 1, "decoder_channels": 32}
        | {"use_conformer_conv_in_text_encoder": False, "text_encoder_conformer_kernel_size": -1}
        | {"posterior_encoder_layers": 1, "flow_flows": 1, "flow_layers": 1},
        "discriminator_params": tiny.MODELS["vocoder"]["discriminator"],
        "sampling_rate": 22050,
    },
    "feats_extract": "linear_spectrogram",
    "feats_extract_conf": {"n_fft": 1024, "hop_length": 256, "win_length": None},
    "normalize": None,
    "normalize_conf": {},
}
MODELS = {
    "kan-bayashi/libritts_xvector_vits": VITS,
    "kan-bayashi/libritts_xvector_conformer_fastspeech2": FASTSPEECH2,
    "kan-bayashi/libritts_xvector_transformer": TRANSFORMER,
}
HIFIGAN = {
    "generator_type": "HiFiGANGenerator",
    "generator_params": {"in_channels": 80, "out_channels": 1, "channels": 32, "bias": True}
    | {"upsample_scales": [5, 5, 4, 3], "upsample_kernal_sizes": [10, 10, 8, 6]}
    | {"use_additional_convs": True, "use_weight_norm": True},
    "format": "hdf5",
    "sampling_rate": 24000,
    "fft_size": 2048,
    "hop_size": 300,
    "num_mels": 80,
    "fmin": 80,
    "fmax": 7600,
}


def write_model(tag, edit=lambda weights: weights):
    """Put a tag's zip where the zoo keeps those that it has downloaded, under `HOME`."""
    config = COMMON | MODELS[tag]
    Path("exp/stats").mkdir(parents=True)
    for name, size in {"feats": 80, "pitch": 1, "energy": 1}.items():
        moments = {"sum": np.full(size, -3.0), "sum_square": np.full(size, 10.0)}
        np.savez(f"exp/stats/{name}_stats.npz", count=1, **moments)
    buildable = copy.deepcopy(config) | {"pitch_extract": None}
    model = TTSTask.build_model(argparse.Namespace(**buildable))
    if config["tts"] == "transformer":  # so that it goes on to the length limit
        model.tts.prob_out.bias.data.fill_(-20)
    if config["tts"] == "fastspeech2":
        model.tts.duration_predictor.linear.bias.data.fill_(2)
    torch.save(edit(model.state_dict()), "exp/train.loss.ave_5best.pth")
    tiny.write(Path("exp/config.yaml"), config)
    zoo = ModelDownloader()
    url = zoo.get_url(tag)
    path = zoo.cachedir / str_to_hash(url) / url.partition("?")[0].rpartition("/")[2]
    files = {"model_file": "exp/train.loss.ave_5best.pth"}, {"train_config": "exp/config.yaml"}
    pack(*files, path, option=list(Path("exp/stats").iterdir()))
    shutil.rmtree("exp")


def write_hifigan(folder, **changes):
    """Write what `parallel_wavegan`'s training leaves, and return the generator."""
    folder.mkdir(parents=True)
    sizes = {"upsample_scales": [5, 5, 4, 3], "upsample_kernel_sizes": [10, 10, 8, 6]}
    generator = HiFiGANGenerator(channels=32, **sizes)
    optimizer = torch.optim.Adam(generator.parameters())
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [200000, 400000], 0.5)
    parts = {"model": generator, "optimizer": optimizer, "scheduler": scheduler}
    state = {name: {"generator": part.state_dict()} for name, part in parts.items()}
    torch.save(state | {"steps": 2500000, "epochs": 268}, folder / "checkpoint-2500000steps.pkl")
    tiny.write(folder / "config.yml", HIFIGAN | changes)
    with h5py.File(folder / "stats.h5", "w") as file:
        file["mean"], file["scale"] = np.full(80, -2, "f4"), np.full(80, 0.5, "f4")
    return generator


def write_archives(folder):
    """Write the vocoder's tar and Kaldi's."""
    write_hifigan(folder / "hifigan")
    with tarfile.open(folder / "hifigan.tar.gz", "w:gz") as tar:
        tar.add(folder / "hifigan", "libritts_hifigan.v1")
    with tarfile.open(folder / "sitw.tar.gz", "w:gz") as tar:
        tar.add(XVECTOR / "final.raw", "0008_sitw_v2_1a/exp/xvector_nnet_1a/final.raw")
        link = tarfile.TarInfo("0008_sitw_v2_1a/exp/xvector_nnet_1a/egs")  # as Kaldi's folders have
        link.type, link.linkname = tarfile.SYMTYPE, "/absent/egs"
        tar.addfile(link)
