"""Imports point one way, and what is stated twice agrees."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import so101_governor
from so101_governor import Cause, Reason, State
from tools.parameter_page import page

ROOT = Path(__file__).parents[1]
ARM = {"core", "model", "kinematics", "loader"}
MAY_USE = {
    "core": {"core"},
    "rate_limiters.py": {"core", "model"},
    "model": {"core", "model"},
    "kinematics": {"core", "model", "kinematics"},
    "records": {*ARM, "records"},
    "session": {*ARM, "records", "session"},
    "contract": {*ARM, "contract"},
    "offline": {*ARM, "records", "session", "offline"},
    "ros": {*ARM, "records", "session", "contract", "ros"},
}
PURE = {
    "__future__",
    "abc",
    "bisect",
    "collections",
    "dataclasses",
    "enum",
    "functools",
    "itertools",
    "math",
    "numbers",
    "operator",
    "typing",
}


def imports(layer):
    place = ROOT / "so101_governor" / layer
    for path in [place] if place.is_file() else place.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, path
                yield path.name, node.module.split(".")


@pytest.mark.parametrize("layer", MAY_USE)
def test_imports_point_one_way(layer):
    for file, (package, *inner) in imports(layer):
        if package == "so101_governor":
            assert not inner or inner[0] in MAY_USE[layer], f"{layer}/{file}"
        elif layer in ("core", "rate_limiters.py"):
            assert package in PURE, f"{file} gives the core {package}: no I/O and no clock"
        elif layer != "ros":
            assert not re.match(r"rcl|launch|.*_(msgs|srvs)$", package), f"{layer}/{file}"


def without_ros(code):
    block = "import sys; sys.modules['rclpy'] = None; "
    return subprocess.run(
        [sys.executable, "-c", block + code], cwd=ROOT, capture_output=True, text=True
    )


def test_the_library_works_without_ros():
    result = without_ros("from so101_governor import *; print(Governor(load_config()).state)")
    assert result.stdout == "no_feedback\n"


@pytest.mark.parametrize("verb", ["run", "sim", "demo"])
def test_a_verb_that_needs_ros_says_so_in_one_line(verb):
    result = without_ros(f"from so101_governor.cli import main; sys.exit(main(['{verb}']))")
    assert result.returncode == 2
    assert re.fullmatch(r"so101-governor: this needs ROS 2 Jazzy .*\n", result.stderr)


def test_the_versions_agree():
    version = so101_governor.__version__
    assert f"<version>{version}</version>" in (ROOT / "package.xml").read_text()
    assert f'version="{version}"' in (ROOT / "setup.py").read_text()


def test_the_parameter_page_is_the_one_that_the_definitions_give():
    assert (ROOT / "docs" / "parameters.md").read_text() == page()
    names = so101_governor.load_config().settings.definitions()
    assert [name for name in names if f"`{name}`" not in page() and "joint." not in name] == []


@pytest.mark.parametrize("words", [State, Reason, Cause])
def test_the_docs_explain_each_word_that_diagnostics_use(words):
    text = (ROOT / "docs" / "design.md").read_text()
    assert [word for word in words if f"`{word}`" not in text] == []


def test_links_between_the_docs_lead_somewhere():
    for doc in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", doc.read_text()):
            assert (doc.parent / link).exists(), f"{doc.name}: {link}"


def test_the_librarys_example_runs(capsys):
    text = (ROOT / "docs" / "interface.md").read_text()
    exec(re.search(r"(?s)# Without ROS\n.*?```python\n(.*?)```", text)[1])
    assert (
        capsys.readouterr().out == "(0.15, 0.0) clamped\npassed [0.001, 0.0, 0.0, 0.0, 0.0, 0.0]\n"
    )
