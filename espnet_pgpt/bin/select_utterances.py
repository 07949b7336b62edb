"""Write data directories of the usable utterances, with prompts, speaker ids and a list.

The first set is the training set. Only its speakers get ids; the others get -1.
"""

from humanfriendly import format_timespan

from espnet_pgpt.bin import stage
from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.lists import Row, write_list
from espnet_pgpt.data.progress import announce
from espnet_pgpt.data.tables import (
    by_speaker,
    choose_prompts,
    read_data_dir,
    write_data_dir,
    write_table,
)


def main() -> None:
    args = stage.sets_parser(__doc__).parse_args()
    ids: dict[str, int] = {}
    for name in args.sets:
        output, utterances = args.output / name, read_data_dir(args.data / name)
        frames = stage.merge_kept(output, len(utterances), "utt2num_frames")
        kept = [utterance for utterance in utterances if utterance.id in frames]
        prompts = choose_prompts(kept)
        ids = ids or {speaker: index for index, speaker in enumerate(by_speaker(kept))}
        write_data_dir(output, kept)
        write_table(output / "prompt_wav.scp", {key: p.audio for key, p in prompts.items()})
        write_table(output / "speaker_id", {u.id: ids.get(u.speaker, -1) for u in kept})
        rows = (
            Row(
                u.id, prompts[u.id].text, prompts[u.id].audio.absolute(), u.text, u.audio.absolute()
            )
            for u in kept
        )
        write_list(output / "meta.lst", rows)
        length = format_timespan(sum(map(int, frames.values())) // FRAME_RATE, max_units=2)
        announce(f"{name}: {len(kept)} utterances, {length}")


if __name__ == "__main__":
    stage.run(main)
