"""pgpt.sh and the guard under random edits, moves, kills, tags and options."""

import os
import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import stubs
import tiny
from hypothesis import Phase, event, given, settings
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.recipe.stamps import read_stamp

FOLDERS = "data/train dump/raw/test dump/features/train dump/tokens exp/ar exp/model exp/score/test"
EDITED = "data/train/text data/test/text exp/model/config.yaml exp/score/test/RESULTS.md"
TOKENIZERS = ["", "", "--model_conf stream_steps=1", "--optim_conf lr=2", "--num_workers 3"]
LENGTHS = ["", "", " --max_epoch 3", " --max_epoch 4"]


def arguments(*choices):
    return st.builds(str.__add__, st.sampled_from(choices), st.sampled_from(LENGTHS))


OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "tag": st.sampled_from(["b", "c"]),
        "inference_tag": st.just("i"),
        "tokenizer_args": arguments(*TOKENIZERS),
        "ar_args": arguments("", "--optim_conf lr=2", "--use_tensorboard true"),
    },
)
RUN = st.tuples(st.just("run"), OPTIONS, st.none() | st.integers(1, 300), st.booleans())
CHANGE = st.one_of(
    st.tuples(st.sampled_from(["transcript", "recording"]), st.integers(0, 11)),
    st.tuples(st.just("note"), st.sampled_from(FOLDERS.split())),
    st.tuples(st.just("correct"), st.sampled_from(EDITED.split())),
    st.tuples(st.just("delete"), st.sampled_from(["dump", "dump/text", "dump/features"])),
    st.tuples(st.sampled_from(["junk", "move", "release", "decoding", "features", "again"])),
)


class Killed(BaseException):
    pass


class User:
    """Does things to a recipe, and remembers what must survive."""

    def __init__(self, recipe):
        self.recipe, self.files, self.finished, self.last = recipe, {}, [], {}
        self.killed = False

    def keep(self, name, text):
        self.recipe.write(name, text)
        self.files[name] = text

    def toggle(self, name, one, other):
        text = (self.recipe / name).read_text()
        self.keep(name, text.replace(one, other) if one in text else text.replace(other, one))

    def transcript(self, number):
        self.toggle(f"recordings/{number:02d}.txt", "FORM", "FROM")

    def recording(self, number):
        self.toggle(f"recordings/{number:02d}.wav", "sound", "noise")

    def decoding(self):
        self.toggle("conf/decode.yaml", "4", "5")

    def features(self):
        self.toggle("conf/features.yaml", "16000", "24000")

    def junk(self):
        self.keep("recordings/.DS_Store", "junk" * len(self.files))

    def note(self, folder):
        if (self.recipe / folder).is_dir() and not (self.recipe / folder).is_symlink():
            self.keep(f"{folder}/{len(self.files)}.md", f"Mine, in {folder}.")

    def correct(self, name):
        path = self.recipe / name
        if path.exists() and (name.startswith("data") or read_stamp(path.parent).done):
            self.keep(name, path.read_text().replace("book", "Book", 1).rstrip() + " # Mine\n")

    def delete(self, folder):
        shutil.rmtree(self.recipe / folder, ignore_errors=True)
        self.files = {k: v for k, v in self.files.items() if not k.startswith(f"{folder}/")}

    def move(self):
        self.recipe.move()

    def release(self):
        self.recipe.symbols = [*self.recipe.symbols, "!"]

    def again(self):
        self.run(self.last, None)

    def run(self, options, life, outright=False):
        """Run, and be stopped at the `life`-th change to a name. If `outright`, none follows."""
        self.last = options

        def mortal(function):
            def call(*arguments, **keywords):
                nonlocal life
                if (life := life - 1) == 0 or (outright and life < 0):
                    raise Killed
                return function(*arguments, **keywords)

            return call

        try:
            with ExitStack() as stack:
                for name in ("replace", "rename") if life else ():
                    stack.enter_context(mock.patch.object(os, name, mortal(getattr(os, name))))
                self.recipe.run(**options)
        except Killed:
            self.killed = True
            return event("killed")
        except InputError as error:
            assert re.search("was trained from other inputs|Will not replace", str(error))
            return event("refused")
        event("finished")
        self.check_current(options)
        assert not self.recipe.run(**options)
        assert not self.recipe.jobs

    def check_current(self, options):
        """All that the run called done must come from today's corpus and options."""
        recipe = self.recipe
        suffix = (
            "_" * ("tag" in options) + options.get("tag", "") + "@i" * ("inference_tag" in options)
        )
        model = stubs.load(recipe / f"exp/model{suffix}/model.pth")
        texts, sounds = {}, {}
        for name in ("train", "test"):
            texts[name] = read_table(recipe / f"data/{name}/text")
            paths = read_table(recipe / f"data/{name}/wav.scp")
            sounds[name] = {key: (recipe / path).read_text() for key, path in paths.items()}
            for key, path in paths.items():
                written = (recipe / path).with_suffix(".txt").read_text()
                assert texts[name][key] == written or f"data/{name}/text" in self.files
        fs = tiny.read(recipe / "conf/features.yaml")["mel"]["fs"]
        mels = {key: f"{sound} at {fs}" for key, sound in sounds["train"].items()}
        codebooks = stubs.fingerprint(model["tokenizer"])
        tokens = {key: f"{mel} by {codebooks}" for key, mel in mels.items()}
        assert (model["ar"]["texts"], model["aligner"]) == (texts["train"], codebooks)
        for task, read in (("tokenizer", mels), ("ar", tokens), ("nar", tokens)):
            weights, asked = model[task], stubs.parse(options.get(f"{task}_args", "").split())
            assert (weights["sounds"], weights["mixed"]) == (read, False)
            assert [weights["rate"]] == asked.get("optim_conf", ["lr=1"])
            assert weights["epoch"] >= int(asked.get("max_epoch", [2])[0])
            self.finished.append(weights)
        decoding = tiny.read(recipe / f"exp/model{suffix}/config.yaml")
        assert decoding == tiny.read(recipe / "conf/decode.yaml")
        wavs = {
            wav.stem: stubs.load(wav) for wav in (recipe / f"exp/decode{suffix}/test").glob("*.wav")
        }
        assert {key: said[0] for key, said in wavs.items()} == texts["test"]
        assert sorted(said[1] for said in wavs.values()) == sorted(sounds["test"].values())
        assert all(said[2:] == [model, decoding] for said in wavs.values())
        assert f"| parallel_gpt{suffix} |" in (recipe / "exp/score/test/RESULTS.md").read_text()

    def check_nothing_lost(self):
        """A kill may leave a folder under another name, and its unknown files are set aside."""
        for name, text in self.files.items():
            aside = self.recipe.folder.rglob(Path(name).name) if self.killed else ()
            assert text in (p.read_text() for p in (self.recipe / name, *aside) if p.exists())
        kept = [stubs.load(path) for path in (self.recipe / "exp").glob("*/*epoch.pth")]
        assert all(weights in kept for weights in self.finished)


@settings(max_examples=int(os.environ.get("EXAMPLES", 12)), phases=[Phase.generate])
@given(OPTIONS, st.lists(st.tuples(st.lists(CHANGE, max_size=3), RUN), min_size=2, max_size=4))
def test_nothing_is_lost_and_nothing_stale_is_called_current(first, rounds):
    with tempfile.TemporaryDirectory() as folder:
        user = User(stubs.Recipe(Path(folder, "recipe")))
        actions = [action for changes, run in rounds for action in (*changes, run)]
        for name, *values in [("run", first, None), *actions, ("again",)]:
            getattr(user, name)(*values)
            user.check_nothing_lost()
