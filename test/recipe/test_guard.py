"""What a second run of a recipe does, with stub jobs."""

import itertools
import multiprocessing
import shutil
import threading
from pathlib import Path

import pytest
import stubs
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.recipe import stamps

ALL = ["tokenizer", "ar", "nar"]
OTHER = "--optim_conf lr=2"


@pytest.fixture
def recipe(tmp_path):
    return stubs.Recipe(tmp_path / "recipe")


@pytest.fixture
def done(recipe):
    assert recipe.run() == ALL
    return recipe


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p: p.read_bytes() for p in files if not {".locks", "preflight"} & set(p.parts)}


def training_line(recipe):
    """Return the id of a training utterance, and its text's file."""
    key, path = next(iter(read_table(recipe / "data/train/wav.scp").items()))
    return key, Path(path).with_suffix(".txt")


def test_a_correction_in_data_outlasts_junk_and_a_new_preparation(recipe):
    recipe.run(stop_stage=2)
    recipe.edit("data/train/text", "FORM", "FROM")
    recipe.write("recordings/.DS_Store", "junk")
    recipe.run(stop_stage=2)
    assert "prepare" not in recipe.jobs
    recipe.write("recordings/notes.md", "junk")
    recipe.run(stop_stage=2)
    assert recipe.jobs == ["prepare"]
    assert (recipe / "dump/raw/train/text").read_text().count("FROM") == 1


def test_a_correction_that_a_changed_corpus_would_replace_stops_the_run(recipe):
    recipe.run(stop_stage=1)
    recipe.edit("data/train/text", "FORM", "FROM")
    before = snapshot(recipe / "data/train") | snapshot(recipe / "data/test")
    recipe.write("recordings/12.wav", "sound 12")
    recipe.write("recordings/12.txt", "A new line.")
    with pytest.raises(InputError, match=r"Will not replace data/train/text.*--stage 2"):
        recipe.run()
    assert snapshot(recipe / "data/train") | snapshot(recipe / "data/test") == before
    assert recipe.run(stage=2) == ALL


def test_a_set_is_not_written_over_the_corpus(recipe):
    recipe.run(stop_stage=1)
    before = snapshot(recipe / "data/train")
    with pytest.raises(InputError, match="is the corpus, and also where the set train"):
        recipe.run(corpus="data/train")
    assert snapshot(recipe / "data/train") == before


def test_data_that_links_to_ones_own_sets_is_used_and_left_alone(recipe, tmp_path):
    recipe.run(stop_stage=1)
    for name in ("train", "dev", "test"):
        shutil.copytree(recipe / f"data/{name}", tmp_path / f"mine/{name}")
    shutil.rmtree(recipe / "data")
    (recipe / "data").symlink_to(tmp_path / "mine")
    recipe.edit("data/train/text", "FORM", "FROM")
    before = snapshot(tmp_path / "mine/train")
    assert recipe.run() == ALL
    assert "prepare" not in recipe.jobs
    assert snapshot(tmp_path / "mine/train") == before


def test_a_new_test_set_costs_only_its_own_stages(done):
    shutil.copytree(done / "data/test", done / "data/more")
    assert done.run(test_sets="test more") == []
    assert set(done.jobs) == {*stubs.REAL[:3], "decode", "score", "pack"}
    assert done.jobs.count("check_audio") == 1


@pytest.mark.parametrize("words", ["--num_workers 8", "--use_tensorboard=true --log_interval 5"])
def test_loading_and_logging_options_change_nothing(done, words):
    done.write("conf/train_ar.yaml", "# Why.\noptim_conf:\n  lr: 1\nmax_epoch: 2\nnum_workers: 1")
    done.run(
        tokenizer_args=words, ar_args=f"{words} --optim_conf lr=1", nj=2, cache_features="true"
    )
    assert done.jobs == []


def test_a_changed_setting_is_named_before_any_work_and_can_be_taken_back(done):
    before = snapshot(done.folder)
    with pytest.raises(InputError, match=r"(?s)exp/nar was.*optim_conf.lr: was 1, is now 2.*--tag"):
        done.run(tokenizer_args="--max_epoch 3", nar_args=OTHER)
    assert snapshot(done.folder) == before
    done.run()
    assert done.jobs == []


def test_other_features_cost_neither_the_cache_nor_the_tokenizer(done):
    before = snapshot(done.folder / "dump")
    done.edit("conf/features.yaml", "16000", "24000")
    with pytest.raises(InputError, match=r"features.mel.fs: was 16000, is now 24000") as caught:
        done.run(accept_changes="true")
    assert "--accept_changes" not in str(caught.value)
    assert done.run(tag="wide") == ALL
    assert before.items() <= snapshot(done.folder / "dump").items()


def test_a_tokenizer_is_not_trained_anew_under_its_ar(done):
    shutil.rmtree(done / "exp/tokenizer")
    with pytest.raises(
        InputError, match="exp/ar has learnt the tokens of exp/tokenizer, which is gone"
    ):
        done.run()
    assert done.jobs == []


def test_a_run_that_failed_before_its_first_epoch_is_not_in_the_way(recipe):
    with pytest.raises(InputError, match="no weights"):
        recipe.run(ar_args=f"{OTHER} --max_epoch 0")
    assert recipe.run() == ["ar", "nar"]


def test_a_moved_recipe_goes_on_and_keeps_a_users_file(done):
    done.write("exp/model/notes.md", "Mine.")
    done.move()
    done.edit("conf/decode.yaml", "4", "5")
    done.run(stage=11)
    assert done.jobs[:2] == ["assemble", "decode"]
    assert done.run() == []
    assert done.jobs == ["prepare"]
    assert (done / "exp/model/notes.md").read_text() == "Mine."


def test_a_stage_that_fails_leaves_the_old_output_whole(done, monkeypatch):
    before = snapshot(done / "exp/model")
    done.edit("conf/decode.yaml", "4", "5")
    monkeypatch.setattr(done, "assemble", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        done.run(stage=11)
    assert before.items() <= snapshot(done / "exp/model").items()


def test_a_deleted_file_is_made_again(done):
    next((done / "exp/decode/test").glob("*.wav")).unlink()
    done.run()
    assert done.jobs == ["decode"]


@pytest.mark.parametrize("name", ["txt", "wav"])
def test_an_edit_of_the_same_size_is_seen_and_the_models_can_be_kept(done, name):
    key, text = training_line(done)
    done.edit(text.with_suffix(f".{name}"), *{"txt": ("FORM", "FROM"), "wav": ("s", "S")}[name])
    cause = {
        "txt": "exp/tokenizer was.*training transcripts",
        "wav": "exp/tokenizer was.*training audio",
    }
    with pytest.raises(InputError, match=rf"(?s){cause[name]}: changed.*--accept_changes"):
        done.run()
    assert ("FROM" in read_table(done / "dump/raw/train/text")[key]) == (name == "txt")
    assert done.run(accept_changes="true") == []
    done.run()
    assert done.jobs == []


def test_more_epochs_resume_and_fixed_streams_keep_their_ar(recipe):
    fixed = "--model_conf stream_steps=1"
    recipe.run(tokenizer_args=fixed)
    assert recipe.run(tokenizer_args=f"{fixed} --max_epoch 4") == ["tokenizer"]
    assert [w["epoch"] for w in recipe.epochs if w["task"] == "tokenizer"] == [1, 2, 3, 4]
    assert stubs.load(recipe / "exp/model/model.pth")["tokenizer"]["epoch"] == 4


def test_streams_that_train_on_leave_the_way_back_to_their_ar(done):
    model = stubs.load(done / "exp/model/model.pth")
    with pytest.raises(InputError, match=r"tokens.fingerprint: was"):
        done.run(tokenizer_args="--max_epoch 3")
    assert done.run() == []
    assert stubs.load(done / "exp/model/model.pth") == model
    assert done.run(tag="longer", tokenizer_args="--max_epoch 3") == ["ar", "nar"]


def test_a_longer_run_under_another_tag_goes_on_from_a_copy(done):
    before = snapshot(done / "exp/ar")
    assert done.run(tag="longer", ar_args="--max_epoch 3") == ["ar"]
    assert [w["epoch"] for w in done.epochs if w["task"] == "ar"] == [1, 2, 3]
    assert snapshot(done / "exp/ar") == before


def test_a_run_without_its_checkpoint_is_not_begun_again(done):
    (done / "exp/ar/checkpoint.pth").unlink()
    with pytest.raises(InputError, match=r"checkpoint\.pth is gone"):
        done.run(ar_args="--max_epoch 3")


def test_a_release_with_other_symbols_leaves_an_ars_token_list(done):
    done.symbols = ["a", "b", "?"]
    shutil.rmtree(done / "dump")
    assert done.run(tag="new", ar_args=OTHER) == ["ar"]
    assert done.run(ar_args="--max_epoch 3") == ["ar"]
    assert [(w["symbols"], w["mixed"]) for w in done.epochs[-2:]] == [
        (["a", "b", "?"], False),
        (["a", "b"], False),
    ]


EXPERIMENTS = [{}, {"tag": "ar", "ar_args": OTHER}, {"tag": "tok", "tokenizer_args": OTHER}]


@pytest.mark.parametrize("order", list(itertools.permutations(EXPERIMENTS)))
def test_two_tokenizers_and_three_ars_train_once_in_any_order(recipe, order):
    trained = [task for options in order for task in recipe.run(**options)]
    assert [trained.count(task) for task in ALL] == [2, 3, 2]
    assert sum(not path.is_symlink() for path in recipe.folder.glob("dump/features*/train")) == 1
    rows = (recipe / "exp/score/test/RESULTS.md").read_text().split()[1::5]
    assert rows == ["parallel_gpt", "parallel_gpt_ar", "parallel_gpt_tok"]
    for suffix, rate in (("", "lr=1"), ("_ar", "lr=1"), ("_tok", "lr=2")):
        weights = stubs.load(recipe / f"exp/tokenizer{suffix}/latest.pth")
        described = tiny.read(recipe / f"dump/tokens{suffix}/tokens.yaml")
        assert (weights["rate"], described["fingerprint"]) == (rate, stubs.fingerprint(weights))
    for options in order:
        recipe.run(**options)
        assert set(recipe.jobs) <= {"pack"}


def test_an_inference_tag_decodes_beside_the_first_and_needs_no_training_options(recipe):
    recipe.run(tag="b", ar_args=OTHER)
    recipe.write("conf/fast.yaml", "flow_steps: 1")
    assert (
        recipe.run(stage=11, tag="b", inference_tag="fast", inference_config="conf/fast.yaml") == []
    )
    assert "Using exp/ar_b as it stands (optim_conf.lr: was 2, is now 1)" in recipe.output
    steps = [
        tiny.read(recipe / f"exp/model_b{end}/config.yaml")["flow_steps"] for end in ("", "@fast")
    ]
    assert steps == [4, 1]
    assert (recipe / "exp/score/test/RESULTS.md").read_text().count("parallel_gpt_b") == 2


def test_speech_of_an_earlier_list_is_left_out_of_the_table(done):
    done.edit("data/test/text", "FORM", "FROM")
    done.run(tag="b")
    assert (done / "exp/score/test/RESULTS.md").read_text() == "| parallel_gpt_b | 0 |\n"


def test_another_expdir_keeps_off_the_shared_tokens(done):
    before = snapshot(done / "dump")
    assert done.run(expdir="exp2", tokenizer_args=OTHER) == ALL
    assert before.items() <= snapshot(done / "dump").items()
    done.run()
    assert done.jobs == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"test_sets": "tset"}, "data/tset/wav.scp does not exist"),
        ({"builtin_voice": "nobody"}, "no utterance nobody"),
        ({"inference_config": "conf/features.yaml"}, "Unknown setting `mel`"),
        ({"nar_args": "--init_param absent.pth"}, "absent.pth does not exist"),
        ({"ar_args": "--model_conf all_layers=true"}, "takes no NAR"),
        ({"ar_args": "--resume false"}, "sets --resume itself"),
        ({"whisper": "./absent"}, "neither a folder"),
        ({"corpus": "absent"}, "absent: no such file"),
        ({"license": "CC-BY 4.0"}, "Did you mean cc-by-4.0"),
        ({"inference_args": "--flow_step 2"}, "Did you mean `flow_steps`"),
        ({"tag": "../x"}, "--tag takes a name"),
        ({"stage": 9}, "Run the earlier stages first"),
    ],
)
def test_a_missing_input_is_reported_before_any_long_work(recipe, options, cause):
    with pytest.raises(InputError, match=cause):
        recipe.run(**options)
    assert not {"dump_features", "train"} & set(recipe.jobs)


def test_a_late_stage_does_not_read_a_cache_of_other_features(recipe):
    recipe.run(stop_stage=4)
    recipe.edit("conf/features.yaml", "16000", "24000")
    with pytest.raises(InputError, match=r"dump/features/train is out of date .features.mel.fs"):
        recipe.run(stage=5)


def test_a_folder_that_another_run_reads_is_replaced_only_after_it(done, monkeypatch):
    waiting, seen = threading.Event(), []
    monkeypatch.setattr(stamps, "print", lambda *_, **__: waiting.set(), raising=False)
    done.edit("conf/decode.yaml", "4", "5")
    with stamps.locked(done / "exp/model", alone=False):
        (other := threading.Thread(target=done.run)).start()
        assert waiting.wait(60)
        seen.append(tiny.read(done / "exp/model/config.yaml"))
    other.join()
    assert [*seen, tiny.read(done / "exp/model/config.yaml")] == [{"flow_steps": n} for n in (4, 5)]


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_runs_at_once_share_what_they_both_need(recipe):
    fork = multiprocessing.get_context("fork")
    trained = fork.SimpleQueue()
    runs = [
        fork.Process(target=lambda options=options: trained.put(recipe.run(**options)))
        for options in [*EXPERIMENTS, {}]
    ]
    for process in runs:
        process.start()
    for process in runs:
        process.join(120)
        process.kill()
    assert [process.exitcode for process in runs] == [0] * 4
    tasks = [task for _ in runs for task in trained.get()]
    assert [tasks.count(task) for task in ALL] == [2, 3, 2]
    assert len((recipe / "exp/score/test/RESULTS.md").read_text().splitlines()) == 3


def test_a_config_edited_during_the_run_is_recorded_as_it_was_trained(recipe, monkeypatch):
    align = recipe.align

    def edit_and_align(*arguments):
        recipe.edit("conf/train_ar.yaml", "lr: 1", "lr: 2")
        align(*arguments)

    monkeypatch.setattr(recipe, "align", edit_and_align)
    recipe.run()
    assert stubs.load(recipe / "exp/ar/latest.pth")["rate"] == "lr=2"
    assert recipe.run() == []


def test_a_run_that_patience_ended_is_finished(recipe):
    patient = {"ar_args": "--max_epoch 9 --patience 2"}
    assert recipe.run(**patient) == ALL
    assert stubs.load(recipe / "exp/model/model.pth")["ar"]["epoch"] == 3
    recipe.run(**patient)
    assert recipe.jobs == []


def forget(recipe, *folders):
    """Make folders the user's own, as if she had run their commands by hand."""
    for folder in folders:
        for record in (recipe / folder).rglob(".*.json"):
            record.unlink()


def test_folders_that_the_guard_has_not_seen_are_used_and_never_replaced(done):
    forget(done, "data", "dump", "exp")
    done.run()
    assert done.jobs == []
    before = snapshot(done / "exp/model")
    done.edit("conf/decode.yaml", "4", "5")
    with pytest.raises(InputError, match=r"exp/model is your own.*inference_config: "):
        done.run()
    assert snapshot(done / "exp/model") == before
    shutil.rmtree(done / "exp/model")
    with pytest.raises(InputError, match="exp/decode/test is your own"):
        done.run()
    done.run(accept_changes="true")
    assert "decode" not in done.jobs


def test_ones_own_folder_is_not_current_once_what_it_reads_is_made_anew(done):
    forget(done, "exp/model")
    with pytest.raises(InputError, match=r"exp/model is your own.*exp/ar was made after it"):
        done.run(ar_args="--max_epoch 3")


def test_an_ar_trained_by_hand_is_used_unless_its_tokens_are_others(recipe):
    recipe.run(ar_args=f"{OTHER} --max_epoch 1", stop_stage=9)
    forget(recipe, "exp/ar")
    assert recipe.run() == ["nar"]
    assert "it is your own; optim_conf.lr: was 2, is now 1" in recipe.output
    assert stubs.load(recipe / "exp/model/model.pth")["ar"]["rate"] == "lr=2"
    with pytest.raises(InputError, match=r"(?s)exp/ar was.*tokens.fingerprint"):
        recipe.run(tokenizer_args="--max_epoch 3", accept_changes="true")


def test_a_dump_from_tts_sh_is_read_and_left_as_it_is(recipe):
    recipe.run(stop_stage=1)
    (recipe / "dump").mkdir()
    (recipe / "data").rename(recipe / "dump/raw")
    forget(recipe, "dump")
    before = snapshot(recipe / "dump/raw")
    assert recipe.run(stage=3) == ALL
    recipe.run()
    assert (recipe.jobs, snapshot(recipe / "dump/raw")) == ([], before)


def test_stages_are_skipped_as_in_tts_sh(recipe):
    recipe.run(skip_train="true", stop_stage=10)
    assert recipe.jobs[-1] == "build_token_list"
    assert recipe.run(skip_data_prep="true", skip_stages="10", stop_stage=10) == ALL[:2]
    assert recipe.run(skip_eval="true") == ["nar"]
    assert recipe.jobs == ["train", "assemble", "pack"]


def test_an_added_stage_runs_again_when_its_words_or_its_files_change(done):
    block = 'stage 15 Mine\nguard "$expdir/mine" --run $train_cmd "$log/mine.log" python -m mine '
    block += '"$model" --nj $nj local/words --size 1 --output "$expdir/mine"\n'
    done.write("pgpt.sh", done.script.read_text() + block)
    done.write("local/words", "one")
    shutil.copytree(tiny.TEMPLATE / "utils", done / "utils")
    done.script, done.mine = "./pgpt.sh", lambda _, given: stubs.save(f"{given['output'][0]}/a", 1)
    edits = [
        ("pgpt.sh", "--size 1", "--size 2"),
        ("local/words", "one", "two"),
        ("conf/decode.yaml", "4", "5"),
    ]
    for edit in [("pgpt.sh", "", ""), *edits]:
        done.edit(*edit)
        done.run()
        assert done.jobs[-1] == "mine"
        done.run(nj=3)
        assert done.jobs == []


def test_a_cache_that_another_run_rebuilds_meanwhile_is_not_read(recipe, monkeypatch):
    train = recipe.train

    def train_and_rebuild(*arguments):
        train(*arguments)
        stamps.Stamp({"features": "others"}, done=True).write(Path("dump/features/train"))

    monkeypatch.setattr(recipe, "train", train_and_rebuild)
    with pytest.raises(InputError, match="Another run has changed dump/features/train"):
        recipe.run()


@pytest.mark.parametrize("name", ["transcripts.txt", "speakers.txt"])
def test_an_edit_of_the_transcripts_or_of_a_file_in_its_options_runs_stage_1_again(recipe, name):
    for text, jobs in (("As heard.", ["prepare"]), (None, []), ("As corrected.", ["prepare"])):
        if text:
            recipe.write(name, text)
        recipe.run(stop_stage=1, local_data_opts="--exclude speakers.txt")
        assert recipe.jobs == jobs


def test_a_model_folder_of_an_earlier_release_serves_until_its_stage_makes_it_again(done):
    (done / "exp/model/.guard.json").unlink()
    earlier = {"inputs": {"weights": {}}, "done": True, "epochs": 0, "accepted": []}
    stubs.save(done / "exp/model/.stamp.json", earlier | {"version": 1})
    done.run(stage=13)
    assert "Using exp/model as it stands (it is an earlier release's)" in done.output
    done.run()
    assert done.jobs[0] == "assemble"
