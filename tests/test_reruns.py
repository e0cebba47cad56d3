"""The real Snakemake runs only what an edit calls for, and the results equal a clean run's."""

import os
import re
import shutil

import rltestbed
from helpers import TESTBED, Project, epsilon, owners, rule_source


def study(**agents):
    bandit = {"environment": TESTBED, "steps": 20, "agents": agents}
    return {"seeds": 1, "runs_per_seed": 4, "experiments": {"e": bandit}}


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_edits_to_the_config(tmp_path):
    project = Project(tmp_path, study(a=epsilon(0.1), b=epsilon(0.2)))
    agents = project.config["experiments"]["e"]["agents"]
    assert owners(project.run()) == ["e/a/seed0", "e/b/seed0"]
    original = project.published()

    shutil.rmtree(tmp_path / ".snakemake")
    project.config["seeds"], agents["a"]["epsilon"], agents["b"]["epsilon"] = 2, [0.1, 0.5], 0.3
    expected = ["e/a/seed0", "e/a/seed1", "e/a/seed1", "e/b/seed0", "e/b/seed1"]
    assert owners(project.run("results/report.md")) == expected
    assert project.published().keys() >= original.keys()

    # Changed back, and every file dated in the future, so that no time stamp can show it.
    project.config = study(a=epsilon(0.1), b=epsilon(0.2))
    for name in project.published():
        os.utime(project.results / name, (4e9, 4e9))
    assert project.run("results/report.md") == []
    assert project.published() == original


def test_lost_damaged_and_edited_files(tmp_path):
    project = Project(tmp_path, study(a=epsilon(0.1), b=epsilon(0.2), c=epsilon(0.3)))
    lost, cut_short, flipped = (project.results / "runs" / name for name in project.run())
    original, figure = project.published(), project.results / "figures/e/curves.png"
    drawn = figure.stat().st_mtime_ns

    def alter(path, change):
        stamp = path.stat()
        path.write_bytes(change(path.read_bytes()))
        os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))

    alter(project.results / "tables/e/runs.parquet", lambda old: b"")
    alter(project.results / "report.md", lambda old: old + b"My note")
    assert project.run() == []
    assert project.published() == original
    assert (tmp_path / re.search("are kept: (.*)", project.said)[1]).read_text().endswith("My note")

    lost.unlink()
    alter(cut_short, lambda old: old[:100])
    alter(flipped, lambda old: old[:40] + bytes([old[40] ^ 1]) + old[41:])
    assert owners(project.run("results/report.md")) == ["e/a/seed0", "e/b/seed0", "e/c/seed0"]
    assert project.published() == original
    assert figure.stat().st_mtime_ns == drawn


def test_only_brings_the_full_report_up_to_date(tmp_path):
    project = Project(tmp_path, study(a=epsilon(0.1)))
    experiments = project.config["experiments"]
    experiments["other"] = experiments["e"] | {"title": "Left alone", "figures": []}
    project.run()

    experiments["e"] |= {"steps": 30, "figures": []}
    assert owners(project.run("--config", "only=e")) == ["e/a/seed0"]
    assert project.said.splitlines()[-1] == "The report is in results/report.md"
    after = project.published()
    assert b"Left alone" in after["report.md"]
    assert b"Left alone" not in after["report.partial.md"]
    assert not any(name.startswith("figures") for name in after)
    assert b"figures/" not in after["report.md"]
    assert after["tables/summary.csv"].startswith(after["tables/e/summary.csv"])
    assert [tables.curves.t.max() for tables in rltestbed.load(project.results).values()] == [30, 20]


def test_edits_to_code_and_plugins(tmp_path):
    config = study(eps=epsilon(0.1), mine={"explore": "fixed"}) | {"plugins": ["fixed.py"]}
    config["experiments"]["e"]["environment"] = {"kind": "gaussian_bandit", "means": [1, 0]}
    project, package = Project(tmp_path, config, own_code=True), tmp_path / "workflow/rltestbed"
    (tmp_path / "fixed.py").write_text("from helper import favourite\n" + rule_source("fixed", "favourite()"))
    (tmp_path / "helper.py").write_text("def favourite():\n    return 0\n")
    project.run()
    assert "e,mine,regret,4,0," in (project.results / "tables/summary.csv").read_text()

    replace_in(tmp_path / "helper.py", "0", "1")
    assert owners(project.run()) == ["e/mine/seed0"]
    assert "e,mine,regret,4,20," in (project.results / "tables/summary.csv").read_text()

    figure = (project.results / "figures/e/curves.png").read_bytes()
    replace_in(package / "figures/looks.py", "#0072B2", "#000000")
    replace_in(package / "report/templates/report.md.jinja", "## Findings", "## Discoveries")
    assert project.run() == []
    assert "## Discoveries" in (project.results / "report.md").read_text()
    assert (project.results / "figures/e/curves.png").read_bytes() != figure
