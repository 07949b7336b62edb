"""What our ESPnet tasks share."""

import argparse
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import kaldiio
from espnet2.tasks import abs_task
from espnet2.train.collate_fn import common_collate_fn
from espnet2.train.dataset import DATA_TYPES
from espnet2.utils.nested_dict_action import NestedDictAction

from espnet_pgpt.constants import FORMAT_VERSION
from espnet_pgpt.data.loaders import AudioTable
from espnet_pgpt.errors import InputError
from espnet_pgpt.tasks.optim.eden import Eden
from espnet_pgpt.tasks.optim.scaled_adam import ScaledAdam
from espnet_pgpt.tasks.previews import Preview, Speak
from espnet_pgpt.tasks.prompts import PromptedDataset, Prompting
from espnet_pgpt.tasks.splits import SplitIterFactory
from espnet_pgpt.tasks.trainer import Trainer
from espnet_pgpt.utils.config import read_training_config
from espnet_pgpt.utils.files import read_text, read_yaml
from espnet_pgpt.utils.weights import load_strictly, read_weights


def register_training() -> None:
    """Add our optimizer, scheduler and data types to ESPnet's tables."""
    abs_task.optim_classes["scaledadam"] = ScaledAdam
    abs_task.scheduler_classes["eden"] = Eden
    DATA_TYPES[r"audio_\d+"] = {
        "func": AudioTable,
        "kwargs": ["loader_type"],
        "help": "Audio files of any rate and channel count, read as mono at the rate named.",
    }
    DATA_TYPES["kaldiio"] = {
        "func": kaldiio.load_scp,
        "kwargs": [],
        "help": "Kaldi archives of int16 or float16 arrays, which the type kaldi_ark cannot read.",
    }


def yaml_file(path: str) -> dict[str, Any]:
    try:
        return read_yaml(Path(path))
    except InputError as error:  # argparse would replace its message
        raise argparse.ArgumentTypeError(error) from error


class Plugin(abs_task.AbsTask):
    """A task that has our trainer, optimizer and data types."""

    trainer: Any = Trainer

    @classmethod
    def get_parser(cls) -> argparse.ArgumentParser:
        register_training()
        return super().get_parser()

    @classmethod
    def main(cls, args: Any = None, cmd: Sequence[str] | None = None) -> None:
        args = args or cls.get_parser().parse_args(cmd)
        # ESPnet's default, DataParallel, would keep only what the first GPU's codebooks learn.
        args.multiprocessing_distributed |= args.ngpu > 1
        super().main(args)

    @classmethod
    def main_worker(cls, args: argparse.Namespace) -> None:
        register_training()  # each GPU's worker is a fresh interpreter
        cls.trainer.preview = Preview(cls, args) if issubclass(cls, Task) else None
        super().main_worker(args)


class Task(Plugin):
    """A task whose model is built from `model_conf` and from YAML files of earlier stages.

    Those files' contents are stored in the experiment's `config.yaml`, which so stands alone.
    """

    files: ClassVar[dict[str, str]]
    """The option for each such file, with its help."""
    required_data: ClassVar[tuple[str, ...]] = ()
    optional_data: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def build_preview(cls, args: argparse.Namespace, dataset: Any, key: str) -> Speak | None:
        """Return what makes audio of a validation utterance for TensorBoard, if anything can."""
        return None

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group("Parallel GPT")
        for name, description in cls.files.items():
            group.add_argument(f"--{name}", type=yaml_file, help=description)
            parser.get_default("required").append(name)
        group.add_argument(
            "--model_conf", action=NestedDictAction, default={}, help="The model's arguments"
        )
        group.add_argument(
            "--model_conf_file",
            dest="model_conf",
            type=yaml_file,
            help="Replaces all of model_conf",
        )
        group.add_argument(
            "--pgpt_format", type=int, default=FORMAT_VERSION, help="The checkpoints' format"
        )
        parser.set_defaults(
            num_att_plot=0,
            use_matplotlib=False,
            use_tensorboard=True,
            best_model_criterion=[("valid", "loss", "min")],
            keep_nbest_models=[1],
        )

    @classmethod
    def build_collate_fn(cls, args: argparse.Namespace, train: bool) -> Callable[..., Any]:
        return functools.partial(common_collate_fn, float_pad_value=0.0, int_pad_value=0)

    @classmethod
    def build_preprocess_fn(
        cls, args: argparse.Namespace, train: bool
    ) -> Callable[..., Any] | None:
        return None

    @classmethod
    def prompting(cls, args: argparse.Namespace) -> Prompting | None:
        """Say what the model takes from another utterance of the speaker, if anything."""
        return None

    @classmethod
    def build_dataset(
        cls, args: argparse.Namespace, iter_options: Any, keys_to_load: Any = None
    ) -> Any:
        if not (prompting := cls.prompting(args)):
            return super().build_dataset(args, iter_options, keys_to_load)
        tables, train = iter_options.data_path_and_name_and_type, iter_options.train
        if "utt2spk" not in (name for _, name, _ in tables):
            raise InputError("Prompts are drawn by speaker: pass `PATH,utt2spk,text` as data.")
        # No cache, which would keep the first prompt; and all keys, as a rank draws from them all.
        options = {"preprocess": iter_options.preprocess_fn, "float_dtype": args.train_dtype}
        dataset = PromptedDataset(tables, prompting, train, **options)
        cls.check_task_requirements(dataset, args.allow_variable_data_keys, train)
        return dataset

    @classmethod
    def build_multiple_iter_factory(
        cls, args: argparse.Namespace, distributed_option: Any, mode: str
    ) -> SplitIterFactory:
        """Read the folders that `split_tables` wrote."""

        def load(split: int, steps: int | None) -> Any:
            data = args.train_data_path_and_name_and_type
            options = {
                "data_path_and_name_and_type": [(f"{p}/split.{split}", *rest) for p, *rest in data],
                "shape_files": [f"{path}/split.{split}" for path in args.train_shape_file],
                "num_iters_per_epoch": steps,
            }
            return cls.build_iter_factory(args, distributed_option, mode, options)

        splits = int(read_text(Path(args.train_shape_file[0], "num_splits")))
        return SplitIterFactory(load, splits, args.num_iters_per_epoch, args.seed)

    @classmethod
    def required_data_names(cls, train: bool = True, inference: bool = False) -> tuple[str, ...]:
        return cls.required_data

    @classmethod
    def optional_data_names(cls, train: bool = True, inference: bool = False) -> tuple[str, ...]:
        return cls.optional_data

    @classmethod
    def load(cls, checkpoint: Path, **changes: Any) -> Any:
        """Return a trained model. Unlike ESPnet's loader, it wants every weight."""
        model = cls.build_model(argparse.Namespace(**read_training_config(checkpoint) | changes))
        load_strictly(model, read_weights(checkpoint), checkpoint)
        return model.eval()
