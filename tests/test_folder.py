"""One consistent output folder after any sequence of runs. The jobs run in this process, with no Snakemake."""

import copy
import errno
import fcntl
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import rltestbed
from helpers import TESTBED, epsilon
from rltestbed.pipeline.lock import take_lock
from rltestbed.pipeline.receipts import experiment_of
from rltestbed.pipeline.runner import Runner
from rltestbed.pipeline.source import overrides_of, read_source
from rltestbed.pipeline.worker import run_script

RESULTS = Path("results")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bandit(steps=10, **more):
    return {"environment": TESTBED, "steps": steps, "agents": {"eps": epsilon(0.1)}, "figures": [], **more}


def save(experiments):
    study = {"seeds": 1, "runs_per_seed": 3, "experiments": copy.deepcopy(experiments)}
    Path("config.yaml").write_text(yaml.safe_dump(study, sort_keys=False))


def runner_of(experiments, *settings):
    if experiments:
        save(experiments)
    return Runner(read_source([], overrides_of(settings)))


def run(experiments, *settings, most_jobs=None):
    """Returns the scripts that ran. With `most_jobs`, the run is cut short."""
    runner = runner_of(experiments, *settings)
    layout, plan = runner.layout, runner.plan
    jobs = [("simulate", name, path) for name, files in layout.run_files.items() for path in files if path in plan.runs]
    for name in layout.study.experiments:
        for step in (step for step, its in layout.steps(name).items() if its in plan.outdated):
            kind, *figure = step.split(" ", 1)
            jobs.append(({"tables": "summarise", "section": "describe", "figure": "plot"}[kind], name, *figure))
    jobs += [("report", each.study.partial) for each in plan.reports if each.report_step in plan.outdated]
    if jobs:
        runner.take_folder()
    for script, *arguments in jobs[:most_jobs]:
        run_script(layout, script, "log", *arguments)
    runner.finish()
    return [job[0] for job in jobs]


def outputs(root=RESULTS):
    files = [*root.glob("report*"), *root.glob("tables/**/*.*"), *root.glob("figures/**/*.*")]
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}


RUNS = st.tuples(
    st.dictionaries(st.sampled_from("ab"), st.sampled_from([10, 11]), min_size=1),
    st.sampled_from(["", "a", "b"]),
    st.sampled_from([None, None, 0, 2]),
)


@pytest.mark.filterwarnings("ignore:the study has changed")
def test_after_any_sequence_of_runs_all_that_is_shown_equals_a_clean_run():
    clean = {}

    @settings(max_examples=8, phases=[Phase.generate])
    @given(st.lists(RUNS, min_size=3, max_size=5))
    def holds(runs):
        shutil.rmtree(RESULTS, ignore_errors=True)
        for lengths, only, most_jobs in runs:
            study, only = {name: bandit(steps) for name, steps in lengths.items()}, only * (only in lengths)
            if (key := tuple(lengths.items())) not in clean:
                run(study, f"output=clean{len(clean)}")
                clean[key] = outputs(Path(f"clean{len(clean)}"))
            run(study, f"only={only}", most_jobs=most_jobs)
            found = outputs()
            if not only and most_jobs is None:
                assert found == clean[key]
            try:
                loaded = rltestbed.load()
            except rltestbed.StudyError:
                assert most_jobs is not None
                continue
            shown = {None, *loaded, *([only] if only else lengths)}
            for name in found:
                assert ".partial" in name or experiment_of(name) not in shown or found[name] == clean[key][name]
            if "tables/summary.partial.csv" in found:
                assert found["tables/summary.partial.csv"] == found[f"tables/{only}/summary.csv"]
            assert all(tables.curves.t.max() == lengths[name] for name, tables in loaded.items())
        assert not (RESULTS / "edited").exists()

    holds()


def test_only_leaves_an_outdated_experiment_alone_and_shows_it_nowhere(capsys):
    run({"a": bandit(), "b": bandit()})
    before = outputs()
    run({"a": bandit(), "b": bandit()}, "only=a", "seeds=2")
    assert "Out of date, so in no report until a full run: b" in capsys.readouterr().err
    after = outputs()
    assert all(after[name] == before[name] for name in before if "/b/" in name)
    assert not {"report.md", "report.html", "tables/summary.csv"} & set(after)
    with pytest.warns(UserWarning, match="results for b, which are left out"):
        assert list(rltestbed.load()) == ["a"]
    assert run({"a": bandit(), "b": bandit()}) == ["summarise", "describe", "report"]
    assert outputs() == before


def test_load_gives_no_numbers_that_the_study_no_longer_describes():
    def lengths(*arguments, **options):
        return {name: tables.curves.t.max() for name, tables in rltestbed.load(*arguments, **options).items()}

    Path("arms.csv").write_text("x,y\n0,1\n")
    study = {"a": bandit(10), "b": bandit(11, environment={"kind": "data_bandit", "data": "arms.csv"})}
    run(study, "seeds=2")
    study["a"]["title"] = "Only words"
    save(study)
    assert lengths() == {"a": 10, "b": 11}

    study["a"]["steps"] = 12
    save(study)
    with pytest.warns(UserWarning, match="results for a, which are left out"):
        assert lengths() == {"b": 11}
    Path("arms.csv").write_text("x,y\n1,0\n")
    with pytest.raises(rltestbed.StudyError, match=r"has changed since .* a, b\. Run it again"):
        rltestbed.load()
    assert lengths(allow_outdated=True) == {"a": 10, "b": 11}
    for place in "results-before", "alone/results", "other/results":
        shutil.copytree(RESULTS, place)
        Path("other").mkdir(exist_ok=True)
        Path("other/config.yaml").write_text("experiments: {c: {}}")
        assert lengths(place) == {"a": 10, "b": 11}

    run(study, "seeds=2")
    Path("config.yaml").write_text(Path("config.yaml").read_text().replace("seeds: 1", "seeds: 2"))
    assert run(None) == ["report"]  # no table changes, but the manifest must
    assert lengths() == {"a": 12, "b": 11}


def test_only_what_an_edit_can_reach_is_made_again():
    claim, figures = {"text": "It earns", "agent": "eps", "metric": "reward", "above": -9}, ["spread", "curves"]
    study = {"a": bandit(figures=figures, claims=[claim])}
    run(study)
    study["a"]["title"] = "New"
    assert run(study) == ["describe", "report"]
    claim["above"] = -8
    assert run(study) == ["summarise", "describe", "report"]
    figures[0] = {"name": "spread", "width": 4}
    assert run(study) == ["describe", "plot", "report"]
    study["a"]["agents"]["eps"] = {"label": "Renamed", **dict(reversed(epsilon(0.1).items()))}
    assert run(study) == ["summarise", "describe", "plot", "plot", "report"]
    assert run(study) == []
    run(study, "output=clean")
    assert outputs() == outputs(Path("clean"))


def test_a_new_value_of_vary_runs_only_its_own_jobs():
    study = {"a": {"environment": TESTBED, "agents": {"eps": epsilon(0.1)}, "vary": {"steps": [5, 6]}, "figures": []}}
    assert run(study).count("simulate") == 2
    study["a"]["vary"]["steps"].append(7)
    assert run(study).count("simulate") == 1
    assert set(rltestbed.load()["a"].scaling.steps) == {5, 6, 7}


def test_what_is_typed_into_any_output_is_kept(capsys):
    study = {"a": bandit(figures=["spread"]), "removed": bandit()}
    run(study)
    names = [*outputs(), "provenance.json"]
    for name in names:
        with (RESULTS / name).open("ab") as file:
            file.write(b"my note")
    with pytest.raises(rltestbed.StudyError, match=r"tables.a.* has changed since it was written"):
        rltestbed.load()
    (mine := RESULTS / "tables/removed/mine.csv").write_text("mine")
    del study["removed"]
    assert "simulate" not in run(study)
    (folder,) = (RESULTS / "edited").iterdir()
    assert str(folder) in capsys.readouterr().err
    assert all((folder / name).read_bytes().endswith(b"my note") for name in names)
    assert not any(b"my note" in contents for contents in outputs().values())
    assert list(mine.parent.iterdir()) == [mine]

    # A clone has no receipts, so its manifest must tell the one edited file from the rest.
    shutil.rmtree(RESULTS / ".rltestbed")
    (RESULTS / "report.md").write_text("second note")
    for name in outputs():
        if not name.endswith((".md", ".csv", ".png")):
            (RESULTS / name).unlink()
    (RESULTS / "provenance.json").unlink()
    assert len(rltestbed.load()["a"].summary) > 0
    run(study)
    (second,) = set((RESULTS / "edited").iterdir()) - {folder}
    assert [file.read_text() for file in second.rglob("*")] == ["second note"]


def test_a_file_of_the_users_or_another_studys_folder_is_refused():
    RESULTS.mkdir()
    (RESULTS / "report.md").write_text("mine")
    with pytest.raises(rltestbed.StudyError, match="was not written by this pipeline"):
        run({"a": bandit()})
    (RESULTS / "report.md").unlink()
    run({"a": bandit()})
    shutil.copy("config.yaml", "study.yaml")
    with pytest.raises(rltestbed.StudyError, match=r"holds the results of config\.yaml"):
        run({"a": bandit()}, "configfile=study.yaml", "output=results")


def test_a_run_does_not_trust_a_plan_that_another_run_has_overtaken():
    late = runner_of({"a": bandit()})
    run({"a": bandit(11)})
    with pytest.raises(rltestbed.StudyError, match="another run wrote to results"):
        late.take_folder()
    late.stop()
    assert len(pd.read_csv(RESULTS / "tables/summary.csv")) > 0


def test_a_failed_check_is_shown_even_when_there_is_nothing_to_do(capsys):
    source = "from rltestbed import Learner\nclass Mine(Learner):\n    name = 'myopic'\n    on_policy = True\n"
    Path("myopic.py").write_text(source + "    def bootstrap(self, step, rule, rng):\n        return 0.0\n")
    agents = {"mine": epsilon(0.1, learner="myopic", step_size=0.5)}
    grid = {"environment": {"kind": "gridworld", "map": ["S.G"]}, "discount": 0.9, "episodes": 3, "figures": []}
    for nothing_to_do in False, True:
        assert (run({"a": grid | {"agents": agents}}, "plugins=myopic.py") == []) == nothing_to_do
        assert "in a, mine fails its check" in capsys.readouterr().err


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks(monkeypatch, code):
    def flock(*arguments):
        raise OSError(code, "no locks here")

    take_lock(RESULTS).release()  # as if the folder was first used where locks work
    monkeypatch.setattr(fcntl, "flock", flock)
    take_lock(RESULTS).release()
    held = take_lock(RESULTS)
    with pytest.raises(rltestbed.StudyError, match="another run is writing"):
        take_lock(RESULTS)
    held.release()
    Path(held.lock_file).write_text("4242\nanother-node\n")
    with pytest.raises(rltestbed.StudyError) as refusal:
        take_lock(RESULTS)
    Path(re.search("delete (.*) and run again", str(refusal.value))[1]).unlink()
    assert take_lock(RESULTS).is_locked


@given(st.text("012e_.:#+- ", min_size=1))
def test_text_on_the_command_line_stays_as_typed(text):
    assert overrides_of([f"output={text}", f"title={text}"]) == {"output": text, "title": text}


def test_lists_and_quotes_on_the_command_line():
    entries = ["seeds=[1, 2]", "only=1.10", "output='2027.10'", "title="]
    assert overrides_of(entries) == {"seeds": ["1", "2"], "only": "1.10", "output": "2027.10", "title": None}
