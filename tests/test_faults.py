"""Interruptions, full disks, failing jobs and hostile caches."""

import os
import resource
import signal
import subprocess
import sys
import time

import psutil

from helpers import PIPES, TESTBED, Project, epsilon, finish, owners, rule_source


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def quick_study(**more):
    experiment = {"environment": TESTBED, "steps": 40, "agents": {"a": epsilon(0.1)}}
    return {"seeds": 1, "runs_per_seed": 4, "experiments": {"e": experiment}, **more}


def test_interrupted_and_killed_runs_keep_finished_work(tmp_path):
    project = Project(tmp_path, quick_study())
    project.run()
    original, kept = project.published(), project.run_files()
    project.config["experiments"]["endless"] = {"environment": TESTBED, "steps": 10**12, "agents": {"a": epsilon(0.1)}}
    project.save()

    for stop in signal.SIGINT, signal.SIGKILL:
        process = project.start()
        wait_for(lambda: any(project.results.glob("runs/endless/a/.*")))
        if stop == signal.SIGINT:
            project.run(save=False, fails=True)
            assert "another run is writing to results" in project.said
        workers = psutil.Process(process.pid).children()
        process.send_signal(stop)  # to Snakemake alone, which must take its workers with it
        said = process.communicate(timeout=20)[0]
        wait_for(lambda workers=workers: not any(w.is_running() and w.status() != "zombie" for w in workers))
        assert "Traceback" not in said
        assert ("Interrupted" in said) == (stop == signal.SIGINT)
        assert project.run_files() == kept
        if stop == signal.SIGINT:
            next(project.results.glob("runs/endless/a/.*")).unlink()

    del project.config["experiments"]["endless"]
    assert project.run("--forcerun", "report") == []
    assert project.published() == original
    assert not any(project.results.glob("runs/endless/a/*"))


def test_a_full_disk_leaves_no_partial_file(tmp_path):
    project = Project(tmp_path, quick_study())
    project.config["experiments"]["e"]["steps"] = 5000

    def fill_disk():  # a write past this size fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    assert project.run(fails=True, preexec_fn=fill_disk) == []
    assert "parquet: File too large" in project.said
    assert not [path for path in project.results.glob("runs/**/*") if path.is_file()]
    assert owners(project.run()) == ["e/a/seed0"]


def test_a_failing_job_is_explained_once_and_the_others_are_kept(tmp_path):
    project = Project(tmp_path, quick_study(seeds=2, plugins=["late.py"]))
    project.config["experiments"]["e"]["steps"] = 400  # past the trial that planning gives a plug-in
    project.config["experiments"]["e"]["agents"]["b"] = {"explore": "late"}
    (tmp_path / "late.py").write_text(rule_source("late", "0 if state.t < 300 else 99"))
    assert owners(project.run("--keep-going", fails=True)) == ["e/a/seed0", "e/a/seed1"]
    assert project.said.count("late.py: IndexError") == 1
    assert not (project.results / "report.md").exists()
    (tmp_path / "late.py").write_text(rule_source("late", "0"))
    assert owners(project.run()) == ["e/b/seed0", "e/b/seed1"]


def simulate_with_cache(cache):
    code = (
        "from helpers import *; print(runs_of(noiseless(1, 0), {'explore': 'ucb', 'c': 2**0.5}, steps=1000)['regret'])"
    )
    environment = os.environ | {"RLTESTBED_CACHE": str(cache), "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, **PIPES)


def test_compiled_code_survives_races_damage_and_nowhere_to_write(tmp_path):
    (tmp_path / "file").touch()
    starts = [simulate_with_cache(tmp_path / cache) for cache in ("cache", "cache", "file/cache")]
    assert [finish(process) for process in starts] == ["[12.]\n"] * 3
    (compiled,) = tmp_path.glob("cache/**/*.nbc")
    compiled.write_bytes(compiled.read_bytes()[:100])
    assert finish(simulate_with_cache(tmp_path / "cache")) == "[12.]\n"
