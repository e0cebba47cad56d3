"""After any edit, only the necessary simulations run, and the results equal a clean run's."""

import os
import shutil

from helpers import TESTBED, Project, epsilon, owners, rule_source


def study(**agents):
    bandit = {"environment": TESTBED, "steps": 20, "agents": agents}
    return {"seeds": 1, "runs_per_seed": 4, "experiments": {"e": bandit}}


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_edits_to_the_config(tmp_path):
    project = Project(tmp_path, study(a=epsilon(0.1), b=epsilon(0.2)))
    experiment = project.config["experiments"]["e"]
    agents = experiment["agents"]
    assert owners(project.run()) == ["e/a/seed0", "e/b/seed0"]
    original = project.published()

    project.config["seeds"], agents["a"]["epsilon"], agents["c"] = 2, [0.1, 0.5], epsilon(0)
    assert owners(project.run()) == ["e/a/seed0", "e/a/seed1", "e/a/seed1", "e/b/seed1", "e/c/seed0", "e/c/seed1"]

    shutil.rmtree(tmp_path / ".snakemake")
    agents["b"]["epsilon"] = 0.3
    assert owners(project.run("results/report.md")) == ["e/b/seed0", "e/b/seed1"]
    project.assert_equals_clean_run()

    # Changed back, and every file dated in the future, so that no time stamp can show it.
    project.config = study(a=epsilon(0.1), b=epsilon(0.2))
    project.save()
    for path in [
        *project.results.glob("tables/**/*"),
        *project.results.glob("figures/**/*"),
        project.results / "report.md",
    ]:
        os.utime(path, (4e9, 4e9))
    assert project.run("--cores", "2") == []
    assert project.published() == original


def test_words_order_and_time_stamps(tmp_path):
    project = Project(tmp_path, study(a=epsilon(0.1), b=epsilon(0.2)))
    project.run()
    project.config = study(b={"label": "Bee", **epsilon(0.2)}, a=dict(reversed(epsilon(0.1).items())))
    project.config["experiments"]["e"]["title"] = "New"
    project.save()
    with (tmp_path / "config.yaml").open("a") as file:
        file.write("# a comment\n")
    for path in tmp_path.rglob("*"):
        os.utime(path)
    assert project.run(save=False) == []
    project.assert_equals_clean_run()


def test_lost_and_damaged_run_files(tmp_path):
    project = Project(tmp_path, study(a=epsilon(0.1), b=epsilon(0.2)))
    first, second = (project.results / "runs" / name for name in project.run())
    original = project.published()

    first.unlink()
    assert owners(project.run("results/report.md")) == ["e/a/seed0"]

    damaged = bytearray(second.read_bytes())
    damaged[40] ^= 1
    second.write_bytes(damaged)
    project.run(fails=True)
    assert f"{second.name} is damaged" in project.said

    # As in a fresh clone, which has the committed report and small tables, but no runs.
    for folder in "results/runs", "results/.rltestbed", "results/logs", ".snakemake":
        shutil.rmtree(tmp_path / folder)
    assert len(project.run("results/report.md")) == 2
    assert project.published() == original


def test_files_that_git_puts_back_are_not_taken_as_current(tmp_path):
    project = Project(tmp_path, study(a=epsilon(0.1)))
    project.run()
    committed = project.published()
    project.run("--config", "seeds=2")
    current = project.published()
    for restored in "tables/e/summary.csv", "figures/e/curves.png":
        (project.results / restored).write_bytes(committed[restored])
        assert project.run("--config", "seeds=2") == []
        assert project.published() == current


def test_only_and_removed_experiments(tmp_path):
    project = Project(tmp_path, study(a=epsilon(0.1)))
    experiments = project.config["experiments"]
    experiments["old"] = experiments["e"]
    project.run()
    full = project.published()

    assert owners(project.run("--config", "only=e", "seeds=2")) == ["e/a/seed1"]
    after = project.published()
    assert "## old" not in after["report.partial.md"].decode()
    assert all(after[name] == full[name] for name in full if "/e/" not in name)

    del experiments["old"]
    (mine := project.results / "figures/old/mine.png").write_text("mine")
    assert project.run() == []
    assert mine.read_text() == "mine"
    mine.unlink()
    assert set(project.published()) == {name for name in full if "/old/" not in name}
    assert project.published()["tables/e/summary.csv"] == full["tables/e/summary.csv"]
    assert "old/a/seed0" in owners(project.run_files())


def test_edits_to_code_and_plugins(tmp_path):
    config = study(eps=epsilon(0.1), ucb={"explore": "ucb", "c": 1}, mine={"explore": "fixed"}) | {
        "plugins": ["fixed.py"]
    }
    config["experiments"]["e"]["environment"] = {"kind": "gaussian_bandit", "means": [1, 0]}
    project, package = Project(tmp_path, config, own_code=True), tmp_path / "workflow/rltestbed"
    (tmp_path / "fixed.py").write_text("from helper import favourite\n" + rule_source("fixed", "favourite()"))
    (tmp_path / "helper.py").write_text("def favourite():\n    return 0\n")
    project.run()

    def summary():
        return (project.results / "tables/summary.csv").read_text()

    assert "e,mine,regret,4,0," in summary()
    replace_in(tmp_path / "helper.py", "0", "1")
    replace_in(
        package / "agents/exploration/epsilon_greedy.py", "return anything if", "return 0 if True else anything if"
    )
    replace_in(package / "agents/exploration/ucb.py", "import math", "import math  # a comment")
    replace_in(package / "exact/optimal.py", "MOST_ROUNDS = 1000", "MOST_ROUNDS = 999")
    assert owners(project.run()) == ["e/eps/seed0", "e/mine/seed0"]
    assert "e,mine,regret,4,20," in summary()
    assert "e,eps,regret,4,0," in summary()

    figure = (project.results / "figures/e/curves.png").read_bytes()
    replace_in(package / "figures/style.py", "#0072B2", "#000000")
    replace_in(package / "report/templates/report.md.jinja", "## Findings", "## Discoveries")
    assert project.run() == []
    assert "## Discoveries" in (project.results / "report.md").read_text()
    assert (project.results / "figures/e/curves.png").read_bytes() != figure

    # A helper of the loop, in another file: compiled code must not outlive it.
    del config["experiments"]["e"]["agents"]["ucb"], config["experiments"]["e"]["agents"]["eps"]
    replace_in(package / "core/random.py", "return normal_from(self.bits())", "return 7.0")
    assert owners(project.run()) == ["e/mine/seed0"]
    assert "e,mine,reward,4,7," in summary()
