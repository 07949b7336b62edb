import tempfile
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.recipe import legacy, outputs
from espnet_pgpt.utils.files import write_text

FILES = st.dictionaries(st.sampled_from(["a", "b", "sub/c"]), st.sampled_from(["1", "2", "3"]))


def build(folder, files):
    with outputs.building(folder) as built:
        for name, text in files.items():
            write_text(built / name, text)


def contents(folder):
    return {name: (folder / name).read_text() for name in outputs.files_in(folder)}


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


def test_a_table_names_files_as_they_will_be():
    folder = Path("dump/features/train")
    assert outputs.published(outputs.staging(folder) / "a.ark") == folder / "a.ark"


def test_a_record_of_a_later_release_is_refused(tmp_path):
    (tmp_path / outputs.MANIFEST).write_text('{"version": 2}')
    with pytest.raises(InputError, match="later release"):
        build(tmp_path, {})


def test_the_old_scripts_set_stale_output_aside_and_leave_a_users_file(tmp_path):
    folder = tmp_path / "model"
    assert legacy.must_run(folder, [], "float32", "delete")
    for name in ("model.pth", "notes.md"):
        write_text(folder / name, name)
    (folder / ".started").rename(folder / ".done")
    assert not legacy.must_run(folder, [], "float32", "delete")
    assert legacy.must_run(folder, [], "float16", "delete")
    assert {path.name for path in folder.glob("[!.]*")} == {"notes.md"}
    assert contents(tmp_path / "model.old1") == {"model.pth": "model.pth"}
