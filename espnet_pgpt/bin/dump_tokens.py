"""Write each utterance's tokens, int16 `(frames, streams, layers)`, to Kaldi archives."""

from pathlib import Path

import kaldiio
import torch

from espnet_pgpt.bin import stage
from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.files import write_yaml
from espnet_pgpt.data.shards import Results
from espnet_pgpt.data.tables import Utterance, read_table
from espnet_pgpt.data.tokens import describe_tokens
from espnet_pgpt.data.weights import fingerprint
from espnet_pgpt.errors import InputError
from espnet_pgpt.tasks.tokenizer import TokenizerTask


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--features", type=Path, help="the feature cache, if there is one")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    tokenizer = TokenizerTask.load(args.checkpoint).to(args.device)
    if tokenizer.token_shape["codebook_size"] > 2**15:
        raise InputError("A token dump holds codebooks of at most 32,768 entries.")
    names = ["mel", *tokenizer.roles]
    cache = {
        (name, key): place
        for split in (args.sets if args.features else [])
        for name in names
        for key, place in read_table(args.features / split / f"{name}.scp").items()
    }

    @torch.no_grad()
    def tokenize(utterance: Utterance) -> Results:
        if args.features:
            features = {n: torch.tensor(kaldiio.load_mat(cache[n, utterance.id])) for n in names}
        else:
            speech = torch.from_numpy(read_audio(utterance.audio, tokenizer.extractor.fs))
            features = tokenizer.extractor(speech.to(args.device), names)
        batch = {name: value[None].to(args.device).float() for name, value in features.items()}
        frames = torch.tensor([tokenizer.stack(batch["mel"]).shape[1]], device=args.device)
        return {"tokens": tokenizer.encode(batch, frames)[0].short().cpu().numpy()}

    stage.run_job(args, tokenize)
    if args.job == 1:
        description = describe_tokens(
            tokenizer.token_shape, fingerprint(tokenizer.streams.values())
        )
        write_yaml(args.output / "tokens.yaml", description)


if __name__ == "__main__":
    stage.run(main)
