"""ESPnet's own text-to-speech task, on the data that `dump_baseline` writes."""

import argparse
import itertools
from pathlib import Path

import kaldiio
import numpy as np
import torch
from espnet2.tasks.tts import TTSTask
from espnet2.tts.feats_extract.log_mel_fbank import LogMelFbank

from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.tasks.base import Plugin, yaml_file
from espnet_pgpt.utils.files import count_lines, replacing

SAMPLED_UTTERANCES = 300


def write_statistics(extractor: torch.nn.Module, table: Path, path: Path) -> None:
    """Write the features' moments for ESPnet's `global_mvn`, from evenly spread utterances."""
    step = max(1, count_lines(table) // SAMPLED_UTTERANCES)
    places = (place for _, place in itertools.islice(iter_table(table), 0, None, step))
    clips = (torch.tensor(kaldiio.load_mat(place)).float()[None] for place in places)
    frames = torch.cat([extractor(clip)[0][0] for clip in clips]).double().numpy()
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, count=len(frames), sum=frames.sum(0), sum_square=(frames**2).sum(0))


class BaselineTask(Plugin, TTSTask):
    """Trains a stock model, which stock `Text2Speech` loads without this package."""

    files = ("text", "features")

    @classmethod
    def get_parser(cls) -> argparse.ArgumentParser:
        parser = super().get_parser()
        parser.add_argument("--text", type=yaml_file, help="Our text.yaml, for the token list")
        parser.add_argument("--features", type=yaml_file, help="Our features.yaml, for the mel")
        parser.get_default("required").remove("token_list")
        return parser

    @classmethod
    def main_worker(cls, args: argparse.Namespace) -> None:
        tables = {name: Path(path) for path, name, _ in args.train_data_path_and_name_and_type}
        if args.multiple_iterator:
            tables = {name: path / "split.0" for name, path in tables.items()}
        cls.complete(args, len(kaldiio.load_mat(next(iter_table(tables["spembs"]))[1])))
        statistics = Path(args.output_dir, "feats_stats.npz")
        write_statistics(LogMelFbank(**args.feats_extract_conf), tables["speech"], statistics)
        args.normalize, args.normalize_conf = "global_mvn", {"stats_file": str(statistics)}
        super().main_worker(args)

    @classmethod
    def complete(cls, args: argparse.Namespace, speaker_size: int) -> None:
        """Turn `--text` and `--features` into the stock task's own settings."""
        args.token_list = ["<blank>", "<unk>", *vars(args).pop("text")["symbols"], "<sos/eos>"]
        args.tts_conf["spk_embed_dim"] = speaker_size
        mel = MelSpectrogram(**vars(args).pop("features")["mel"])
        sizes = {name: getattr(mel, name) for name in ("fs", "n_fft", "hop_length", "n_mels")}
        band = {"win_length": len(mel.window), "fmin": 0, "fmax": mel.fs // 2}
        args.feats_extract_conf = sizes | band
        args.tts_conf["reduction_factor"] = mel.steps_per_frame  # our durations count frames

    @classmethod
    def build_without_data(cls, args: argparse.Namespace) -> torch.nn.Module:
        cls.complete(args, speaker_size=1)
        args.normalize = None
        return cls.build_model(args)

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> torch.nn.Module:
        model = super().build_model(args)
        # ESPnet passes the dump's pitch and energy on only if it could extract them itself.
        model.pitch_extract = model.energy_extract = torch.nn.Identity()
        return model
