"""Train the aligner on the first set, and write each set's `text` ids, `durations` and `shape`."""

import random
from contextlib import suppress
from pathlib import Path

import kaldiio
import numpy as np

from espnet_pgpt.ar.aligner import Aligner, Chain, Ints
from espnet_pgpt.bin import stage
from espnet_pgpt.data import shards
from espnet_pgpt.data.files import read_yaml
from espnet_pgpt.data.tables import Utterance, read_data_dir, read_table
from espnet_pgpt.data.tokens import token_shape
from espnet_pgpt.errors import InputError
from espnet_pgpt.text.encoder import TextEncoder

TRAINING_UTTERANCES = 20000


def main() -> None:
    parser = stage.sets_parser(__doc__)
    parser.add_argument("--tokens", type=Path, required=True, help="the token dump")
    parser.add_argument("--text", type=Path, required=True, help="the table's text.yaml")
    parser.add_argument("--pretrained", type=Path, help="an aligner.npz to start from")
    args = parser.parse_args()
    encoder = TextEncoder(**read_yaml(args.text))
    shape = token_shape(read_yaml(args.tokens / "tokens.yaml"))
    aligner = Aligner(len(encoder.ids), shape["codebook_size"])
    if args.pretrained:
        aligner.set_counts(np.load(args.pretrained)["counts"])
    places: dict[str, str] = {}
    for name in args.sets:
        places |= read_table(args.tokens / name / "tokens.scp")

    def example(utterance: Utterance) -> tuple[Ints, Ints]:
        text = np.array(encoder(utterance.text))
        tokens = kaldiio.load_mat(places[utterance.id])[:, 0, 0].astype(np.int64)
        Chain(text, len(tokens))  # refuses a text that is too long for its speech
        return text, tokens

    def align(utterance: Utterance) -> shards.Results:
        try:
            text, durations = aligner.align(*example(utterance))
        except InputError as error:
            return {"skipped": str(error)}
        return {
            "text": " ".join(map(str, text)),
            "durations": " ".join(map(str, durations)),
            "shape": len(text) + int(durations.sum()),
        }

    train, examples = read_data_dir(args.data / args.sets[0]), []
    for utterance in random.Random(0).sample(train, min(len(train), TRAINING_UTTERANCES)):
        with suppress(InputError):
            examples.append(example(utterance))
    aligner.fit(examples)
    args.output.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(args.output / "aligner.npz", counts=aligner.counts)
    for name in args.sets:
        utterances = read_data_dir(args.data / name)
        shards.run_job(align, utterances, args.output / name, job=1, jobs=1)
        stage.merge_kept(args.output / name, len(utterances), "shape")


if __name__ == "__main__":
    stage.run(main)
