"""An edit to the package renames run files if it can change a number, and otherwise does not."""

import ast
import io
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import CLIFF, PROJECT, TESTBED, epsilon, experiment_of
from rltestbed.core import digests, identity, reach
from rltestbed.core.syntax import Computation, Syntax
from rltestbed.simulation.run import run_job

SARSA = {"learner": "sarsa", "step_size": {"start": 0.5, "power": 0.5}, **epsilon(0.1)}
JOBS = {
    "greedy": (TESTBED, epsilon(0.1), {"steps": 3}),
    "ucb": (TESTBED, {"explore": "ucb", "c": 1}, {"steps": 3}),
    "sarsa": (CLIFF, SARSA, {"episodes": 2, "discount": 0.9}),
    "psrl": ({"kind": "river_swim"}, {"algorithm": "psrl"}, {"episodes": 2, "horizon": 3}),
    "function": (TESTBED, {"python": f"{Path(__file__).parent}/data/first_arm.py:play"}, {"steps": 3}),
}
BANDITS, MDPS = {"greedy", "ucb", "function"}, {"sarsa", "psrl"}


def job_of(name, **more):
    environment, agent, keys = JOBS[name]
    ((job,),) = experiment_of(environment, agent, runs_per_seed=1, **keys, **more).jobs.values()
    return job


@pytest.fixture
def renamed_by(monkeypatch, tmp_path):
    """Has the search read an edited copy of each file in turn."""
    modules = reach.units_of

    def names():
        identity._built_in.cache_clear()
        return {name: job_of(name).file_name for name in JOBS}

    def renamed(edits):
        before, copies = names(), {}
        for file, edit in edits.items():
            text = (digests.PACKAGE / file).read_text(encoding="utf-8")
            copies[digests.PACKAGE / file] = copy = tmp_path / file.replace("/", "-")
            copy.write_text(edit(text), encoding="utf-8")
            assert edit(text) != text or len(edits) > 1
        monkeypatch.setenv("RLTESTBED_CACHE", str(tmp_path))
        monkeypatch.setattr(reach, "source_of", lambda module: copies.get(path := digests.source_of(module), path))
        modules.cache_clear()
        return {name for name, after in names().items() if after != before[name]}

    yield renamed
    modules.cache_clear()
    identity._built_in.cache_clear()


class Harmless(ast.NodeTransformer):
    """Rewords every docstring, error message and `describe`, changes every signature's annotations, and adds checks."""

    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        if node.name in ("describe", "remark", "__str__"):
            node.body = ast.parse("return 'other words'").body
        node.body[:0] = ast.parse("'New words.'\nif len(x) > 5: raise StudyError('too many')\ncheck_limit('x', 5)").body
        node.returns = ast.Name("object")
        return node

    def visit_arg(self, node):
        return ast.arg(node.arg, node.annotation and ast.Name("object"))

    def visit_Raise(self, node):
        if isinstance(node.exc, ast.Call) and ast.unparse(node.exc.func).endswith("Error"):
            node.exc.args = [ast.Constant("other words")]
        return node

    def visit_Module(self, node):
        self.generic_visit(node)
        node.body += ast.parse("import wave\ndef never_called(): return wave").body
        return node


def test_edits_that_cannot_change_a_number_rename_nothing(renamed_by):
    files = [path.relative_to(digests.PACKAGE).as_posix() for path in digests.PACKAGE.rglob("*.py")]
    edits = dict.fromkeys(files, lambda text: ast.unparse(Harmless().visit(ast.parse(text))))
    edits["core/limits.py"] = lambda text: text.replace("10**", "20**")
    assert renamed_by(edits) == set()


@pytest.mark.parametrize(
    ("file", "old", "new", "renamed"),
    [
        ("agents/exploration/ucb.py", "math.sqrt", "math.cbrt", {"ucb"}),
        ("agents/exploration/ucb.py", "import math", "import cmath as math", {"ucb"}),
        ("agents/exploration/epsilon_greedy.py", "self.epsilon", "self.epsilon.half", {"greedy", "sarsa"}),
        ("environments/kinds/gaussian_bandit.py", "mean + ", "mean - ", BANDITS),
        ("exact/optimal.py", "MOST_ROUNDS = ", "MOST_ROUNDS = 1 + ", MDPS),
        ("simulation/functions.py", ">> 33", ">> 34", {"function"}),
        ("core/random.py", "STRIDE = ", "STRIDE = 2 + ", set(JOBS)),
    ],
)
def test_an_edit_that_can_change_a_number_renames_the_jobs_that_run_it(renamed_by, file, old, new, renamed):
    assert renamed_by({file: lambda text: text.replace(old, new)}) == renamed


@pytest.mark.parametrize("name", JOBS)
def test_the_search_finds_every_function_that_a_job_really_runs(name, monkeypatch):
    found, ran, job = set(), set(), job_of(name, compiled=False)
    monkeypatch.setattr(identity, "_built_in", lambda *arguments: found.update(reach.reached(*arguments)))
    job_of(name).setup.code  # noqa: B018
    run_job(job, io.BytesIO())  # imports are no part of it

    def note(frame, event, argument):
        ran.add((frame.f_globals.get("__name__"), frame.f_code.co_qualname.partition(".<locals>")[0]))

    sys.setprofile(note)
    try:
        run_job(job, io.BytesIO())
    finally:
        sys.setprofile(None)
    ours = {(module, function) for module, function in ran if reach.units_of(module or "")}
    missed = ours - {(unit.module, unit.name) for unit in found}
    assert len(ours) > 20
    harmless = "check_", "<", "Schedule.limit", "Schedule.decays"  # every property is packed, whether it is read or not
    assert [function for _, function in missed if not any(word in function for word in harmless)] == []


def test_a_check_counts_where_it_steers_the_computation():
    def text(source):
        return Computation(ast.parse(source).body).text

    assert text("if x > 1: raise ValueError('a')") == text("")
    for steering in "if advance(): raise ValueError", "if x: raise RunIsOver", "if x: y()\nelse: raise ValueError":
        assert text(steering) != text("")
    caught = Computation(ast.parse("try:\n    if x > 1: raise KeyError\nexcept KeyError:\n    x = 1").body)
    assert [error for error, _ in caught.guards] == list(caught.catches) == ["KeyError"]


def test_every_python_reads_the_package_alike(tmp_path):
    """The reader needs only the standard library, so any Python on this machine can be asked."""
    pythons = [path for minor in range(11, 20) if (path := shutil.which(f"python3.{minor}"))]
    pythons += map(str, Path.home().glob(".pyenv/versions/3.1[1-9]*/bin/python"))
    code = """
import ast, hashlib, pathlib, sys
from rltestbed.core.syntax import Computation, Syntax
trees = [ast.parse(path.read_bytes()) for path in sorted(pathlib.Path("rltestbed/simulation").glob("*.py"))]
trees.append(ast.parse(sys.argv[1]))
text = "".join(kind(tree.body).text for tree in trees for kind in (Syntax, Computation))
print(sys.version_info.minor, hashlib.sha256(text.encode()).hexdigest())"""
    awkward = "def f(x, /, *y): return f'{x:>{y}}' 'a' f'{x=}{x!r:.{y}f}', u'\\U0001fae8', 1e400, ...\nclass A: pass"
    assert Syntax(ast.parse(awkward).body).text
    said = [
        subprocess.run([python, "-Bc", code, awkward], cwd=PROJECT / "workflow", capture_output=True, text=True).stdout
        for python in [sys.executable, *pythons]
    ]
    found = dict(each.split() for each in said if each)
    if len(found) < 2:
        pytest.skip("there is only one version of Python here")
    assert len(set(found.values())) == 1
