"""Write data directories of the usable utterances, with prompts, speaker ids and a list."""

from espnet_pgpt.recipe import selection, stage


def main() -> None:
    selection.select_utterances(stage.sets_parser(__doc__).parse_args())


if __name__ == "__main__":
    stage.run(main)
