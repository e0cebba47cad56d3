"""Imports go one way, and planning stays light."""

import ast
import subprocess
import sys

from helpers import PROJECT

LAYERS = [
    "core",
    "agents",
    "environments",
    "exact",
    "checking",
    "compiler",
    "simulation",
    "config",
    "analysis",
    "figures",
    "report",
    "studies",
    "pipeline",
    "api",
    "cli",
]
PACKAGE = PROJECT / "workflow/rltestbed"


def test_a_layer_imports_only_those_below_it():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        modules = [node.module for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
        imported = {module.split(".")[1] for module in modules if module.startswith("rltestbed.")}
        assert layer.startswith("__") or imported <= set(LAYERS[: LAYERS.index(layer) + 1]), path


def test_planning_imports_nothing_heavy():
    code = """
import sys, pathlib
from rltestbed.pipeline.workflow import Layout, Source, build_study
for study in "config.yaml", "examples/count_bonus.yaml":
    Layout(build_study(Source.read(pathlib.Path(study)))).everything()
print(sorted({"numba", "scipy", "matplotlib", "pandas", "pyarrow"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT, text=True) == "[]\n"
