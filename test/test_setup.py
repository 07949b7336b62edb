"""What an install resolves to, as far as that shows without one."""

import runpy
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


def test_resemblyzer_gets_its_vad_without_a_compiler(declared):
    folder = (tiny.ROOT / "tools/webrtcvad").resolve()
    assert declared["webrtcvad"].url == folder.as_uri()
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    (asked,) = (r for r in map(Requirement, requires("resemblyzer")) if r.name == project["name"])
    assert project["version"] in asked.specifier
    assert [Requirement(line).name for line in project["dependencies"]] == ["webrtcvad-wheels"]


def test_the_baselines_bring_nothing_that_breaks_mandarin_or_offline_text(declared):
    """`espnet[tts]` downgrades pypinyin, and importing `g2p_en` downloads NLTK's data."""
    assert "tts" not in declared["espnet"].extras
    assert "g2p-en" not in (tiny.ROOT / "tools/constraints.txt").read_text()
    assert "0.44.0" not in declared["pypinyin"].specifier
