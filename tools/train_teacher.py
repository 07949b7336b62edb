"""Train a small x-vector on a data folder's speaker labels, to stand in for CAM++ as a `teacher`.

It is written in WeSpeaker's ONNX form, which `type: campplus` reads.
"""

import argparse
from pathlib import Path

import torch
from espnet2.spk.encoder.xvector_encoder import XvectorEncoder
from espnet2.spk.loss.aamsoftmax import AAMSoftmax
from torch import Tensor, nn

from espnet_pgpt.constants import FRONTEND_FS
from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.tables import by_speaker, read_data_dir
from espnet_pgpt.frontend.campplus import BINS, filterbank

WIDTH, SIZE, BATCH = 128, 128, 64
CROP_FRAMES, CLIPS_A_SPEAKER = 150, 12


class Teacher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = XvectorEncoder(BINS, WIDTH, 3 * WIDTH)
        self.output = nn.Linear(6 * WIDTH, SIZE)

    def forward(self, feats: Tensor) -> Tensor:
        frames = self.encoder(feats)
        return self.output(torch.cat([frames.mean(2), (frames.var(2) + 1e-5).sqrt()], dim=1))


def crop(bank: Tensor) -> Tensor:
    return bank[(torch.randint(len(bank), ()) + torch.arange(CROP_FRAMES)) % len(bank)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with wav.scp and utt2spk")
    parser.add_argument("output", type=Path, help="the .onnx file")
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    torch.manual_seed(0)
    voices = []
    for own in by_speaker(read_data_dir(args.data)).values():
        clips = (read_audio(utterance.audio, FRONTEND_FS) for utterance in own[:CLIPS_A_SPEAKER])
        voices.append(torch.cat([filterbank(torch.from_numpy(clip)) for clip in clips]))
    teacher, head = Teacher(), AAMSoftmax(SIZE, len(voices), margin=0.2, scale=30)
    optimizer = torch.optim.AdamW([*teacher.parameters(), *head.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.004, total_steps=args.steps)
    for step in range(1, args.steps + 1):
        labels = torch.randint(len(voices), (BATCH,))
        with torch.autocast("cpu", torch.bfloat16):
            vectors = teacher(torch.stack([crop(voices[label]) for label in labels]))
        loss = head(vectors.float(), labels)[0]
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if not step % 100:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    names = {"input_names": ["feats"], "output_names": ["embs"]}
    example, axes = crop(voices[0])[None], {"feats": {1: "time"}}
    torch.onnx.export(
        teacher.eval(), example, args.output, dynamic_axes=axes, dynamo=False, **names
    )


if __name__ == "__main__":
    main()
