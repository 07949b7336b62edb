"""Write each utterance's tokens, int16 `(frames, streams, layers)`, to Kaldi archives."""

import argparse
from pathlib import Path

import kaldiio

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.tables import Follower, Utterance
from espnet_pgpt.data.tokens import describe_tokens
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.shards import Results
from espnet_pgpt.utils.files import write_yaml


def dump(args: argparse.Namespace) -> None:
    import torch

    from espnet_pgpt.tasks.tokenizer import TokenizerTask
    from espnet_pgpt.utils.weights import fingerprint

    device = stage.job_device(args)
    tokenizer = TokenizerTask.load(args.checkpoint).to(device)
    if tokenizer.token_shape["codebook_size"] > 2**15:
        raise InputError("A token dump holds codebooks of at most 32,768 entries.")
    description = describe_tokens(tokenizer.token_shape, fingerprint(tokenizer.streams.values()))
    write_yaml(args.output / "tokens.yaml", description)
    names = ["mel", *tokenizer.roles]
    cache = {
        name: Follower(args.features / split / f"{name}.scp" for split in args.sets)
        for name in (names if args.features else [])
    }

    @torch.no_grad()
    def tokenize(utterance: Utterance) -> Results:
        if cache:
            features = {n: torch.tensor(kaldiio.load_mat(cache[n][utterance.id])) for n in names}
        else:
            speech = torch.from_numpy(read_audio(utterance.audio, tokenizer.extractor.fs))
            features = tokenizer.extractor(speech.to(device), names)
        batch = {name: value[None].to(device).float() for name, value in features.items()}
        frames = torch.tensor([tokenizer.stack(batch["mel"]).shape[1]], device=device)
        return {"tokens": tokenizer.encode(batch, frames)[0].short().cpu().numpy()}

    stage.run_job(args, tokenize)


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--features", type=Path, help="the feature cache, if there is one")
    args = parser.parse_args()
    if stage.has_work(args):
        dump(args)


if __name__ == "__main__":
    stage.run(main)
