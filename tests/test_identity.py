"""Whatever can change the results of users' code changes its identity, and nothing else does."""

import importlib
import linecache
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import PROJECT, Project, experiment_of, noiseless
from rltestbed import StudyError, simulate
from rltestbed.core.identity import reads_changed, save_reads
from rltestbed.core.plugins import adopt, blaming_plugins, code_of, file_of, load_function, load_plugin
from rltestbed.core.values import Values

RULE = """\
import collections, dataclasses, enum, functools, json, os, pathlib, re
from rltestbed import Rule
HERE = pathlib.Path(__file__).parent
{top}
class Mine(Rule):
    name = "mine"
    def choose(self, state, rng):
        return {choice}
"""
# How a plug-in may come by an arm's number at its top, and use it.
WAYS = {
    "genfromtxt": ("import numpy as np\nA = np.genfromtxt('arms.csv', delimiter=',', names=True)", "A['arm'][0]"),
    "frame": ("import pandas as pd\nA = pd.read_csv(HERE / 'arms.csv')", "A.arm[0]"),
    "npz": ("import numpy as np\nA = np.load('arms.npz')", "A['arm']"),
    "set": ("A = {'a', 'b', 'c', open('arm.txt').read()}", "len(A)"),
    "dataclass": ("@dataclasses.dataclass\nclass C:\n    arm: str\n    n: int = 1\nA = C(open('arm.txt').read())", "A"),
    "tuple": ("A = collections.namedtuple('C', 'arm')(open('arm.txt').read()), re.compile('a')", "A"),
    "enum": ("class A(enum.Enum):\n    arm = open('arm.txt').read()", "A.arm"),
    "closure": ("f = (lambda arm: lambda: arm)(open('arm.txt').read())", "f()"),
    "default": ("@functools.cache\ndef f(arm=open('arm.txt').read()):\n    return arm", "f()"),
    "variable": ("from random import choice\nA = os.getenv('ARM')", "choice(A)"),
    "listing": ("A = len(list(HERE.glob('arms/*')))", "A"),
    "C code": ("import pyarrow.parquet as pq\nA = pq.read_table('arms.parquet')['arm'].to_numpy()", "A[0]"),
    "helper": ("from helper import ARM", "ARM"),
    "package": ("import tools.inner", "tools.inner.f()"),
    "late helper": ("def f():\n    import helper\n    return helper.ARM", "f()"),
    "elsewhere": ("import sys\nsys.path.insert(0, str(HERE / 'tools'))\nimport base", "base.ARM"),
}
IMPORTS_NO_LIBRARY = [name for name, (top, _) in WAYS.items() if " as " not in top]


def write(folder, **files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def set_arm(folder, arm, monkeypatch):
    files = {"arms.csv": f"arm,name\n{arm},1\n0,2\n", "arm.txt": str(arm), "helper.py": f"ARM = {arm}"}
    files |= {"tools/__init__.py": "", "tools/base.py": f"ARM = {arm}", "arms/first": ""}
    write(folder, **files, **{"tools/inner.py": "def f():\n    from .base import ARM\n    return ARM"})
    (folder / "arms/second.txt").touch() if arm else (folder / "arms/second.txt").unlink(missing_ok=True)
    np.savez(folder / "arms.npz", arm=arm)
    pd.DataFrame({"arm": [arm]}).to_parquet(folder / "arms.parquet")
    monkeypatch.setenv("ARM", str(arm))


def name_of(agent, *plugins):
    ((job,),) = experiment_of(noiseless(1, 0), agent, plugins, steps=1).jobs.values()
    return job.file_name


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "study").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("way", WAYS)
def test_what_a_plugin_reads_at_its_top_is_in_its_jobs_names(way, folder, monkeypatch):
    source, names = RULE.format(top=WAYS[way][0], choice=WAYS[way][1]), []
    write(folder, **{"mine.py": source})
    for arm in 1, 0:
        set_arm(folder, arm, monkeypatch)
        names.append(name_of({"explore": "mine"}, "mine.py"))
    monkeypatch.chdir(copy := shutil.copytree(folder, folder.with_name("copy")))
    set_arm(copy, 1, monkeypatch)
    commented = source.replace('"mine"', '"mine"  # yes').replace("rng):", 'rng):\n        """So."""')
    write(copy, **{"mine.py": f'"""A rule."""\n\n{commented}\nif __name__ == "__main__":\n    print(1)'})
    assert name_of({"explore": "mine"}, "mine.py") == names[0] != names[1]


def other_pythons():
    """Interpreters that have the package's dependencies."""
    return [sys.executable, *filter(None, os.environ.get("RLTESTBED_OTHER_PYTHONS", "").split(os.pathsep))]


def test_other_processes_and_hash_seeds_agree(folder, monkeypatch):
    set_arm(folder, 1, monkeypatch)
    write(folder, **{f"p{i}.py": RULE.format(top=top, choice=use) for i, (top, use) in enumerate(WAYS.values())})
    ours = [load_plugin(Path(f"p{i}.py")).code for i in range(len(WAYS))]
    code = "from rltestbed.core.plugins import *\n"
    code += f"for i in range({len(WAYS)}): print(load_plugin(Path(f'p{{i}}.py')).code)"
    for seed, python in enumerate(other_pythons()):
        said = subprocess.check_output([python, "-c", code], env=os.environ | {"PYTHONHASHSEED": str(seed)}, text=True)
        differing = {way for way, a, b in zip(WAYS, ours, said.split(), strict=True) if a != b}
        assert differing <= (set() if python == sys.executable else set(WAYS) - set(IMPORTS_NO_LIBRARY))


def test_a_helper_that_is_already_imported_is_read_afresh_and_put_back(folder, tmp_path, monkeypatch):
    write(tmp_path, **{"far/distant.py": "ARM = 0", "study/f.py": "import distant\ndef f(): return distant.ARM"})
    monkeypatch.syspath_prepend(tmp_path / "far")
    theirs = importlib.import_module("distant")
    before = load_function("f.py:f")
    write(tmp_path, **{"far/distant.py": "ARM = 1"})
    after = load_function("f.py:f")
    assert (before(), after(), sys.modules.pop("distant")) == (0, 1, theirs)
    assert code_of(before) != code_of(after)


def test_two_plugins_may_each_have_a_helper_of_one_name(folder):
    for name in "ab":
        source = "def f():\n    import utils\n    return utils.NAME"
        write(folder, **{f"{name}/f.py": source, f"{name}/utils.py": f"NAME = '{name}'"})
    a, b = load_function("a/f.py:f"), load_function("b/f.py:f")
    assert [a(), b(), a()] == ["a", "b", "a"]


@pytest.mark.parametrize("about", ["METADATA", "direct_url.json"])
def test_an_installed_library_counts(about, folder, monkeypatch):
    site, codes = folder / "site-packages", []
    write(site, **{"lab.py": "", "lab-1.dist-info/METADATA": "Name: lab\nVersion: 1"})
    write(folder, **{"f.py": "def f():\n    import lab"})
    monkeypatch.syspath_prepend(site)
    for version in 1, 2:
        write(site, **{"lab.py": f"V = {version}", f"lab-1.dist-info/{about}": f"Name: lab\nVersion: {version}"})
        codes.append(code_of(load_function("f.py:f")))
    assert codes[0] != codes[1]


@pytest.mark.parametrize("top", ["A = (x for x in 'ab')", "import time\nA = time.perf_counter()"])
def test_what_cannot_be_fingerprinted_counts_as_changed_if_it_is_used(top, folder):
    for choice, changes in ("A", True), ("0", False):
        write(folder, **{"mine.py": RULE.format(top=top, choice=choice)})
        assert (name_of({"explore": "mine"}, "mine.py") != name_of({"explore": "mine"}, "mine.py")) == changes


@pytest.mark.parametrize(
    "read",
    [
        "open('arm.txt').read()",
        "(HERE / 'arm.txt').read_text()",
        "os.environ['ARM']",
        "os.listdir('arms')",
        "os.path.exists('arms/second.txt')",
        "importlib.import_module('hel' + 'per').ARM",
        "__import__('numpy').loadtxt('arm.txt')",
        "pq.read_table(HERE / f'{\"arms\"}.parquet')",
    ],
)
def test_what_is_read_in_a_call_is_recorded_even_if_an_earlier_call_kept_it(read, folder, monkeypatch):
    top = "import functools, importlib, os, pathlib\nHERE = pathlib.Path(__file__).parent\n"
    top += "import pyarrow.parquet as pq\n" * ("pq" in read)
    body = f"def f():\n    open('log.txt', 'a').write('x')\n    return {read}"
    write(folder, **{"f.py": f"{top}@functools.cache\n{body}"})
    set_arm(folder, 0, monkeypatch)
    function, record = load_function("f.py:f"), Path("record.json")
    assert reads_changed(record, function)
    for _ in range(2):
        function()
        save_reads(record, function)
    write(folder, **{"log.txt": "its own output"})
    assert not reads_changed(record, load_function("f.py:f"))
    monkeypatch.chdir(copy := shutil.copytree(folder, folder.with_name("copy")))
    assert not reads_changed(record, load_function("f.py:f"))
    set_arm(copy, 1, monkeypatch)
    assert reads_changed(record, load_function("f.py:f"))


def test_what_another_program_answers_counts_as_changed(folder):
    write(folder, **{"f.py": "import os\ndef f():\n    return os.system('exit 0')"})
    (function := load_function("f.py:f"))()
    save_reads(Path("record.json"), function)
    assert reads_changed(Path("record.json"), function)


def test_a_script_is_run_only_as_far_as_its_function_needs(folder):
    script = "import argparse, sys\nargparse.ArgumentParser().parse_args()\ndef f(): return A\ndef main(): f()\nA = 1\n"
    for ending in "main()\nA = 2", "for _ in range(10**12):\n    f()", "sys.exit()":
        write(folder, **{"f.py": script + ending})
        assert load_function("f.py:f")() == 1
    write(folder, **{"f.py": f"{script}sys.exit('no data')"})
    with pytest.raises(StudyError, match=r"f\.py, line 6: it stops Python, with exit\('no data'\)"):
        load_function("f.py:f")
    write(folder, **{"f.py": "import rltestbed\nrltestbed.simulate({}, {}, plugins=[__file__])"})
    with pytest.raises(StudyError, match=r"f\.py, line 2: .*if __name__"):
        load_plugin(Path("f.py"))


def test_a_functions_arguments_count_by_value(folder):
    write(folder, **{"f.py": "def f(env, first): pass"})
    values = (
        {"a": np.zeros(2000)},
        {"a": np.zeros(2000)},
        {"a": np.eye(2000)[1000]},
        str(folder / "a"),
        str(folder / "b"),
    )
    assert len({name_of({"python": "f.py:f", "first": value}) for value in values}) == 4


def run_cell(source, scope):
    name = f"<cell {hash(source)}>"
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    exec(compile(source, name, "exec"), scope)


def test_a_rule_in_a_cell_runs_with_its_latest_code_and_globals():
    def regret():
        keys = {"steps": 10, "seeds": 1, "runs_per_seed": 1, "plugins": [scope["Mine"]]}
        return simulate(noiseless(1, 0), {"a": {"explore": "mine"}}, **keys).runs.regret.item()

    scope = {"__name__": "__main__", "__file__": "notebook"}
    run_cell(RULE.format(top="ARM = 0\ndef arm(): return ARM", choice="arm()"), scope)
    assert regret() == 0
    run_cell("ARM = 1", scope)
    assert regret() == 10
    run_cell(RULE.format(top="", choice="1 - arm()"), scope)
    assert regret() == 0
    assert file_of(scope["Mine"]) == "the cell of Mine"
    before = code_of(scope["Mine"])
    run_cell(RULE.format(top="# Why", choice="1 - arm()").replace("rng):", 'rng):\n        """So."""'), scope)
    assert code_of(adopt(scope["Mine"])) == before
    run_cell("def f():\n    return 1 / 0", scope)
    with pytest.raises(StudyError, match="a cell, line 2: ZeroDivisionError"), blaming_plugins():
        adopt(scope["f"])()


TEXT = st.text("ab/é", max_size=3)
ATOMS = st.none() | st.integers() | TEXT | st.binary() | st.frozensets(TEXT)
NESTS = st.recursive(
    ATOMS, lambda each: st.lists(each) | st.tuples(each, each) | st.dictionaries(TEXT, each), max_leaves=6
)


@given(NESTS, NESTS)
def test_values_have_one_fingerprint_exactly_if_they_are_the_same(a, b):
    assert Values([a]).digest == Values([eval(repr(a))]).digest
    assert a == b or Values([a]).digest != Values([b]).digest


def test_a_study_of_ones_own_through_the_pipeline(folder, monkeypatch):
    """With an empty cache, then as a copy with a warm one, and then with its data edited."""
    monkeypatch.setenv("RLTESTBED_CACHE", str(folder.with_name("cache")))
    shutil.copy(PROJECT / "examples/count_bonus.py", folder)
    top = "import numpy as np\nfrom helper import bonus\nARMS = np.genfromtxt('arms.csv', names=True)['arm']"
    agent = "def play(env, steps):\n    env.reset()\n    for _ in range(steps):\n        env.step(%s)"
    files = {
        "mine.py": RULE.format(top=top, choice="bonus(ARMS[0])"),
        "helper.py": "def bonus(n):\n    return int(n)",
        "late.py": agent % "int(open('arm.txt').read())",
        "clock.py": f"import time\nNOW = time.time()\nopen('starts', 'a+').write('x')\n{agent}" % "int(NOW < 0)",
        "notes.py": "def write(experiment, tables):\n    return open('note.txt').read()",
    }
    write(folder, **files, **{"arms.csv": "arm\n0\n0\n", "arm.txt": "0", "note.txt": "First note."})
    agents = {name: {"python": f"{name}.py:play"} for name in ("late", "clock")}
    agents |= {"mine": {"explore": "mine"}, "bonus": {"explore": "count_bonus", "beta": 1}}
    experiment = {"environment": noiseless(1, 0), "agents": agents, "steps": 10, "figures": [], "appendix": "notes.py"}
    config = {
        "plugins": ["mine.py", "count_bonus.py"],
        "seeds": 1,
        "runs_per_seed": 2,
        "experiments": {"e": experiment},
    }

    def run(project):
        ran = {name.split("/")[1] for name in project.run()}
        summary = pd.read_csv(project.results / "tables/e/summary.csv").query("metric == 'regret'")
        return ran, summary.set_index("agent")["mean"][["mine", "late"]].tolist()

    assert run(Project(folder, config)) == (set(agents), [0, 0])
    copy = Project(shutil.copytree(folder, folder.with_name("copy")), config)
    shutil.rmtree(copy.results / "runs/e/bonus")
    write(copy.folder, **{"arms.csv": "arm\n1\n0\n"})
    del agents["clock"]
    assert run(copy) == ({"bonus", "mine"}, [10, 0])
    write(copy.folder, **{"arm.txt": "1"})
    assert run(copy) == ({"late"}, [10, 10])
    write(copy.folder, **{"note.txt": "Second note."})
    assert run(copy) == (set(), [10, 10])
    assert "Second note." in (copy.results / "report.md").read_text()
    copy.run("--dry-run")
    assert "Nothing to be done" in copy.said
