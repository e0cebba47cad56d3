"""The real Snakemake on a small study: what it writes, and the ways to start it."""

import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml

import rltestbed
from helpers import BIN, CLIFF, PIPES, POLITICIAN, PROJECT, TESTBED, Project, epsilon, finish, owners

LABEL = "=_a|b <b> $x$ 探索"
SARSA = epsilon(0.1, learner="sarsa", step_size=0.5)
TINY = {
    "seeds": 1,
    "runs_per_seed": 3,
    "experiments": {"e": {"environment": TESTBED, "steps": 9, "agents": {"a": epsilon(0.1)}, "figures": []}},
}
STUDY = {
    "seeds": 2,
    "runs_per_seed": 6,
    "experiments": {
        "my bandit": {
            "title": LABEL,
            "environment": TESTBED | {"drift": 0.1},
            "steps": 60,
            "record_runs": 2,
            "tune": "reward",
            "agents": {"eps_0.1": epsilon(0.1, label=LABEL), "grid": epsilon([0, 0.3], step_size=[0.1, 0.5])},
            "claims": [{"text": LABEL, "agent": "grid", "beats": "eps_0.1"}],
        },
        "cliff": {"environment": CLIFF, "discount": 1, "episodes": 20, "agents": {"NA": SARSA}},
        "two": {
            "environment": POLITICIAN,
            "discount": 0.8,
            "steps": 50,
            "agents": {"1": SARSA},
            "appendix": "politician",
        },
    },
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("a path with spaces"), STUDY)
    project.written = project.run("--cores", "2")
    return project


def check_files(project):
    assert len(project.written) == (5 + 1 + 1) * 2
    assert "cliff/NA/seed1" in owners(project.written)
    assert project.said.splitlines()[-1] == "The report is in results/report.md"
    assert len(project.said.splitlines()) < 15
    report = (project.results / "report.md").read_text()
    links = re.findall(r"\]\(((?:figures|tables)/[^)]+)\)", report)
    assert all((project.results / link.replace("%20", " ")).stat().st_size for link in links)
    assert {png.with_suffix(".pdf") for png in project.results.glob("figures/*/*.png")} == set(
        project.results.glob("figures/*/*.pdf")
    )
    assert str(project.folder) not in report
    for table, columns in {
        "summary.csv": "experiment agent metric runs mean ci_low ci_high",
        "cliff/q_values.csv": "agent state action mean ci_low ci_high visits optimal fixed_point verdict",
        "cliff/references.csv": "name agent value",
        "cliff/comparisons.csv": "metric agent_a agent_b difference ci_low ci_high p_adjusted verdict runs_needed",
        "cliff/claims.csv": "claim expected measured verdict",
    }.items():
        assert list(pd.read_csv(project.results / "tables" / table))[: len(columns.split())] == columns.split()
    provenance = json.loads((project.results / "provenance.json").read_bytes())
    assert provenance["versions"]["pandas"] == pd.__version__
    assert provenance["experiments"]["cliff"]["agents"]["NA"]["settings"]["initial_value"] == 0


def check_text_stays_text(project):
    report = (project.results / "report.md").read_text()
    assert r"=\_a\|b &lt;b&gt; \$x\$ 探索" in report
    assert "<b>" not in report
    assert f"'{LABEL}" in (project.results / "tables/my bandit/claims.csv").read_text()
    assert project.said.count("Warning") <= 1
    tables = rltestbed.load(project.results)["my bandit"]
    assert tables.agents.label[0] == tables.claims.claim[0] == LABEL
    assert rltestbed.plot_curves(tables.curves, tables.agents).legends[0].texts[0].get_text() == LABEL


def check_python_gives_the_same(project):
    for name, loaded in rltestbed.load(project.results).items():
        simulated = rltestbed.simulate(**STUDY["experiments"][name], name=name, seeds=2, runs_per_seed=6)
        for table in "runs", "curves":
            pd.testing.assert_frame_equal(getattr(loaded, table), getattr(simulated, table), check_exact=True)
        for table in "summary", "q_values", "references":
            pd.testing.assert_frame_equal(
                getattr(loaded, table), getattr(simulated, table), rtol=1e-8, check_dtype=False
            )
        assert rltestbed.plot_spread(simulated.summary).axes[0].get_xlabel().startswith(("Reward", "Return"))


def test_a_study_of_ones_own(finished):
    check_files(finished)
    check_text_stays_text(finished)
    check_python_gives_the_same(finished)
    assert finished.run() == []
    assert "Nothing to be done" in finished.said


def test_the_default_study_plans(tmp_path):
    project = Project(tmp_path, {})
    project.run("--dry-run", "--quiet", "rules", save=False)
    assert re.search(r"summarise_politician +1", project.said)
    assert not project.results.exists()


def test_bad_input_stops_everything_with_one_line(tmp_path):
    project = Project(tmp_path, json.loads(json.dumps(TINY)))
    endless = {"kind": "mdp", "start": "s", "transitions": {"s": {"stay": [{"to": "s", "reward": 1}]}}}
    project.config["experiments"]["bad"] = {"environment": endless, "discount": 1, "steps": 5, "agents": {"a": SARSA}}
    project.run(fails=True)
    assert re.fullmatch(
        r"Error: config.yaml, line \d+: experiments.bad.discount: .*unbounded.*", project.said.splitlines()[-1]
    )
    assert not project.results.exists()


def test_the_users_profile_and_command_line_stand_as_typed(tmp_path):
    project = Project(tmp_path, TINY)
    project.save("study.yaml")
    (tmp_path / "config.yaml").write_text("experiments: [half edited")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/config.yaml").write_text("cores: 37")
    command = [BIN / "rltestbed", "run", "--profile", "site", "--configfile", "study.yaml"]
    command += ["--config", "seeds=1,2", "output=2027.10"]
    said = finish(subprocess.Popen(command, cwd=tmp_path, **PIPES))
    assert said.splitlines()[-1] == "The report is in 2027.10/report.md"
    assert "Provided cores: 37" in next(tmp_path.glob(".snakemake/log/*")).read_text()
    assert sorted(path.name[:5] for path in tmp_path.glob("2027.10/runs/*/*/*")) == ["seed1", "seed2"]


def test_as_a_module_in_another_directory(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/study.yaml").write_text(yaml.safe_dump(TINY))
    (tmp_path / "Snakefile").write_text(
        f'module testbed:\n    snakefile: "{PROJECT}/Snakefile"\n'
        '    config: {"configfile": "study.yaml", "output": "results"}\n'
        "use rule * from testbed as testbed_*\n"
    )
    project, results = Project(tmp_path, {}), tmp_path / "elsewhere/results"

    def snakemake(*options):
        project.run("testbed_all", "-d", "elsewhere", *options, command=[BIN / "snakemake"], save=False)

    for looking in "--list-rules", "--summary":
        snakemake(looking)
        assert "testbed_report" in project.said or "results/report.md" in project.said
        assert not results.exists()
    snakemake("--force-use-threads")
    report = (results / "report.md").read_text()
    (results / "report.md").write_text("A note")
    snakemake()  # each job is now a Snakemake of its own
    assert (results / "report.md").read_text() == report
    assert [file.read_text() for file in results.glob("edited/*/*")] == ["A note"]


def test_the_command_and_a_run_with_nothing_to_do_import_little(finished):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "rltestbed", *arguments]
        said = finish(subprocess.Popen(command, cwd=finished.folder, **PIPES))
        return said, set(re.findall(r"\| +(\S+)$", said, re.MULTILINE))

    said, modules = imported("run", "config.yaml", "--cores", "2")
    assert "Nothing to be done. The report is in results/report.md" in said
    assert "pydantic" in modules
    assert not modules & {"snakemake", "numba", "pandas"}
    assert not imported("--help")[1] & {"numpy", "pydantic"}


def test_init_run_and_prune(tmp_path):
    project = Project(tmp_path, {})

    def command(*arguments):
        process = subprocess.Popen([BIN / "rltestbed", *arguments], cwd=tmp_path, **PIPES)
        return finish(process)

    assert "rltestbed init" in command("run")
    command("init")
    assert "exists already" in command("init")
    settings = "seeds=[0,5]", "runs_per_seed=20", "only=bandit"
    assert len(project.run("--config", *settings, command=[BIN / "rltestbed", "run"], save=False)) == 6
    folder = project.results / "runs/bandit/ucb"
    mine = [folder / "notes.txt", folder / "copy.parquet", folder / f"seed5-{'0' * 16}.parquet"]
    for path in mine:
        shutil.copy(next(folder.glob("seed0-*")), path)
    assert "Would delete 3 run files" in command("prune", "-n", "--config", "runs_per_seed=20")
    assert "Deleted 3 run files" in command("prune", "--config", "runs_per_seed=20")
    assert all(path.exists() for path in mine)
    assert len(list(project.results.glob("runs/*/*/seed0-*"))) == 3
