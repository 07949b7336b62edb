"""What an install resolves to, as far as that shows without one."""

import os
import runpy
import shutil
import subprocess
import tomllib
from importlib.metadata import requires

import pytest
import setuptools
import tiny
from packaging.requirements import Requirement


@pytest.fixture
def declared(monkeypatch):
    """The requirements of the package and of its `score` extra, by name."""
    given = {}
    monkeypatch.setattr(setuptools, "setup", given.update)
    runpy.run_path(str(tiny.ROOT / "setup.py"))
    lines = given["install_requires"] + given["extras_require"]["score"]
    return {requirement.name: requirement for requirement in map(Requirement, lines)}


def test_resemblyzer_can_get_its_vad_without_a_compiler(declared):
    folder = (tiny.ROOT / "tools/webrtcvad").resolve()
    assert not any(requirement.url for requirement in declared.values()), "PyPI refuses one"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    (asked,) = (r for r in map(Requirement, requires("resemblyzer")) if r.name == project["name"])
    assert project["version"] in asked.specifier
    assert [Requirement(line).name for line in project["dependencies"]] == ["webrtcvad-wheels"]


def test_the_baselines_bring_nothing_that_breaks_mandarin_or_offline_text(declared):
    """`espnet[tts]` downgrades pypinyin, and importing `g2p_en` downloads NLTK's data."""
    assert "tts" not in declared["espnet"].extras
    assert "g2p-en" not in (tiny.ROOT / "tools/constraints.txt").read_text()
    assert "0.44.0" not in declared["pypinyin"].specifier


@pytest.fixture
def tools(tmp_path):
    """A checkout's `tools`, with a `uv` that only notes its arguments."""
    folder = tmp_path / "tools"
    folder.mkdir()
    shutil.copy(tiny.ROOT / "tools/setup.sh", folder)
    for name in ("setup.py", "tools/constraints.txt"):
        (tmp_path / name).touch()
    (tmp_path / "uv").write_text('#!/bin/sh\necho "$@" >>../calls\n')
    (tmp_path / "uv").chmod(0o755)
    return folder


def set_up(tools):
    path = {"PATH": f"{tools.parent}:{os.environ['PATH']}"}
    return subprocess.run(tools / "setup.sh", env=os.environ | path, capture_output=True, text=True)


@pytest.mark.parametrize("linked", [False, True])
def test_the_users_own_environment_is_used_as_it_is(tools, linked):
    own = tools.parent / "conda" if linked else tools / "venv"
    (own / "bin").mkdir(parents=True)
    if linked:
        (tools / "venv").symlink_to(own)
        (own / ".done").write_text("another checkout's")
    assert "Install espnet_pgpt in it" in set_up(tools).stderr
    (own / "bin/pgpt").touch(0o755)
    assert set_up(tools).returncode == 0
    assert not (tools.parent / "calls").exists()


def test_our_environment_is_brought_up_to_date_and_never_emptied(tools):
    for constraints in ("a==1", "a==1", "a==2"):
        (tools / "constraints.txt").write_text(constraints)
        assert set_up(tools).returncode == 0
    calls = (tools.parent / "calls").read_text()
    assert (calls.count("pip install"), "--clear" in calls) == (2, False)
