"""Write data/{train,dev,test} from a corpus in LibriSpeech's layout."""

import argparse
from pathlib import Path

from espnet_pgpt.data.corpora import librispeech
from espnet_pgpt.data.corpora.sets import write_sets
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import program
from espnet_pgpt.recordings import labelling


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--held_out", type=int, default=8, help="speakers for dev and test")
    parser.add_argument("--minutes_per_speaker", type=float, help="default: all there is")
    parser.add_argument("--other_minutes", type=float, help="the same, in the `other` subsets")
    parser.add_argument("--exclude", nargs="*", default=[], help="speakers to leave out")
    parser.add_argument("--whisper", help="punctuate the transcripts by this recognizer")
    parser.add_argument("--voices", type=Path, help="more speakers' clips, which it transcribes")
    args = parser.parse_args()
    if args.voices and not args.whisper:
        raise InputError("--voices needs --whisper to transcribe them.")
    utterances = librispeech.find_utterances(args.corpus)
    sets = librispeech.split(
        utterances, args.held_out, args.minutes_per_speaker, args.exclude, args.other_minutes
    )
    unheard = {*args.exclude, *(u.speaker for u in sets["dev"] + sets["test"])}
    found = librispeech.find_voices(args.voices) if args.voices else []
    voices = {u.id: u for u in found if u.speaker not in unheard}
    sets["train"] = [*(u for u in sets["train"] if u.id not in voices), *voices.values()]
    if args.whisper:
        recognize = labelling.whisper(args.whisper)
        store = Path("downloads/heard", args.whisper.replace("/", "_"))
        sets = {name: labelling.label(members, recognize, store) for name, members in sets.items()}
    grades = {
        f"{name}/utt2grade": sorted((u.id, librispeech.grade(u, voices)) for u in members)
        for name, members in sets.items()
    }
    write_sets(args.corpus, args.output, sets, grades)


if __name__ == "__main__":
    program.run(main)
