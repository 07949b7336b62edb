import itertools
import shutil
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.utils import ownership
from espnet_pgpt.utils.files import write_text

FILES = st.dictionaries(st.sampled_from(["a", "b", "sub/c"]), st.sampled_from(["1", "2", "3"]))


def build(folder, files):
    with ownership.building(folder, inputs=files) as built:
        for name, text in files.items():
            write_text(built / name, text)


def contents(folder):
    return {name: (folder / name).read_text() for name in ownership.files_in(folder)}


@given(FILES, FILES, FILES)
def test_a_swap_replaces_all_of_ours_or_nothing_and_none_of_the_users(first, edits, second):
    with tempfile.TemporaryDirectory() as name:
        build(folder := Path(name), first)
        edits = {key: f"my {text}" for key, text in edits.items()}
        for key, text in edits.items():
            write_text(folder / key, text)
        clash = any(key in second and second[key] != first.get(key) for key in edits)
        with pytest.raises(InputError) if clash else nullcontext():
            build(folder, second)
        assert contents(folder) == (first if clash else second) | edits
        assert ownership.made_from(folder) == (first if clash else second)


@given(FILES, FILES, FILES, st.integers(0, 2), st.booleans())
def test_a_killed_swap_is_never_current_and_any_run_mends_it(first, second, third, moves, again):
    def move(*paths):
        if next(count) == moves:
            raise KeyboardInterrupt
        Path.replace(*paths)

    count = itertools.count()
    with tempfile.TemporaryDirectory() as name:
        build(folder := Path(name), first)
        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(shutil, "move", move)
            build(folder, second)
        assert ownership.made_from(folder) in (None, contents(folder))
        if again and (ownership.staging(folder) / ownership.MANIFEST).exists():
            ownership.swap(folder)
            assert contents(folder) == ownership.made_from(folder) == second
        build(folder, third)
        assert contents(folder) == ownership.made_from(folder) == third


def test_a_stopped_build_goes_on_only_from_the_same_inputs(tmp_path):
    def stop(inputs):
        with suppress(KeyboardInterrupt), ownership.building(tmp_path, inputs=inputs) as built:
            found = contents(built)
            write_text(built / "a", "half")
            raise KeyboardInterrupt
        return found

    assert [stop(inputs) for inputs in (1, 1, 2, None, None)] == [{}, {"a": "half"}, {}, {}, {}]


def test_a_folder_that_lost_a_file_is_not_current(tmp_path):
    build(tmp_path, files := {"a": "1", "a.log": "2"})
    (tmp_path / "a.log").unlink()
    assert ownership.made_from(tmp_path) == files
    (tmp_path / "a").unlink()
    assert ownership.made_from(tmp_path) is None


def test_the_manifest_of_release_0_5_0_is_read(tmp_path):
    (folder := tmp_path / "dump").mkdir()
    for name in "abc":
        (folder / name).write_text("1")
    (folder / ".made.json").write_text(
        '{"version": 1, "files": {"a": ["sha256:6b86b273ff34fce19d6b"], "b": ["presumed"]}}'
    )
    build(folder, {"b": "2"})
    assert contents(folder) == {"b": "2", "c": "1"}
    assert contents(tmp_path / "dump.old1") == {"b": "1"}


def test_a_table_names_files_as_they_will_be():
    folder = Path("dump/features/train")
    assert ownership.published(ownership.staging(folder) / "a.ark") == folder / "a.ark"


def test_a_record_of_a_later_release_is_refused(tmp_path):
    (tmp_path / ownership.MANIFEST).write_text('{"version": 2}')
    with pytest.raises(InputError, match="later release"):
        build(tmp_path, {})


def test_text_is_replaced_until_it_is_edited(tmp_path):
    path = tmp_path / "a.srt"
    for text in ("One", "Two", "Three"):
        ownership.save_text(path, text)
    path.write_text(f"{path.read_text()}!")
    with pytest.raises(InputError, match="Will not replace"):
        ownership.save_text(path, "Four")
    assert path.read_text() == "Three!"


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    lock = tmp_path / ".a.lock"
    for _ in range(2):
        with ownership.alone(lock, "a"), pytest.raises(InputError, match="Another run"):
            ownership.alone(lock, "a").__enter__()
    assert not list(tmp_path.iterdir())
