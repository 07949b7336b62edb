"""Read every recording, and note its length in frames or why it is unusable."""

from espnet_pgpt.constants import FRONTEND_FS, count_frames
from espnet_pgpt.data.audio import check_speech, read_audio
from espnet_pgpt.data.tables import Utterance
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.shards import Results


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--min_seconds", type=float, required=True)
    parser.add_argument("--max_seconds", type=float, required=True)
    args = parser.parse_args()

    def check(utterance: Utterance) -> Results:
        if not utterance.text:
            return {"skipped": f"{utterance.audio} has no transcript."}
        try:
            samples = read_audio(utterance.audio, FRONTEND_FS, args.max_seconds + 1)
            check_speech(samples, utterance.audio)
        except InputError as error:
            return {"skipped": error.args[0]}
        if not args.min_seconds <= len(samples) / FRONTEND_FS <= args.max_seconds:
            limits = f"{args.min_seconds:g} to {args.max_seconds:g} seconds"
            return {"skipped": f"{utterance.audio} does not last {limits}."}
        return {"utt2num_frames": count_frames(len(samples), FRONTEND_FS)}

    stage.run_job(args, check)


if __name__ == "__main__":
    stage.run(main)
