"""Interruptions, dying workers, endless plug-ins, full disks and failing jobs."""

import resource
import signal
import subprocess
import sys
import time

import psutil

from helpers import PIPES, TESTBED, Project, epsilon, finish, owners, rule_source

ENDLESS_RULE = """from rltestbed import Rule
class Stuck(Rule):
    name = "stuck"
    def choose(self, state, rng):
        while rng.random() >= 0:
            pass
        return 0
"""
CRASHES_ONCE = """import os, signal
def write(experiment, tables):
    if not os.path.isdir("crashed"):
        os.mkdir("crashed")
        os.kill(os.getpid(), signal.SIGKILL)
    return "It survived"
"""


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def quick_study(**more):
    experiment = {"environment": TESTBED, "steps": 40, "agents": {"a": epsilon(0.1)}, "figures": []}
    return {"seeds": 1, "runs_per_seed": 4, "experiments": {"e": experiment}, **more}


def snakemake_with(setting):
    """The command, with a wait of the pipeline's shortened."""
    imports = "import snakemake.cli; from rltestbed.pipeline import paths, workers, workflow"
    arguments = "['-s', str(paths.PROJECT / 'Snakefile'), *__import__('sys').argv[1:]]"
    return [sys.executable, "-c", f"{imports}; {setting}; snakemake.cli.main({arguments})"]


def have_gone(processes):
    return not any(each.is_running() and each.status() != "zombie" for each in processes)


def test_interrupted_and_killed_runs_keep_finished_work(tmp_path):
    project = Project(tmp_path, quick_study())
    project.run()
    original, kept = project.published(), project.run_files()
    project.config["experiments"]["endless"] = {"environment": TESTBED, "steps": 10**12, "agents": {"a": epsilon(0.1)}}
    project.save()

    for stop in signal.SIGINT, signal.SIGKILL:
        process = project.start()
        unfinished = wait_for(lambda: list(project.results.glob("runs/endless/a/.*")))
        workers = psutil.Process(process.pid).children()
        if stop == signal.SIGINT:
            for worker in workers:
                worker.suspend()
            project.run(save=False, fails=True)
            assert "another run is writing to results" in project.said
        process.send_signal(stop)  # to Snakemake alone, which must take its workers with it
        said = process.communicate(timeout=20)[0]
        wait_for(lambda workers=workers: have_gone(workers))
        assert "Traceback" not in said
        assert ("Interrupted" in said) == (stop == signal.SIGINT)
        assert project.run_files() == kept
        if stop == signal.SIGINT:
            unfinished[0].unlink()

    del project.config["experiments"]["endless"]
    assert project.run() == []
    assert project.published() == original
    assert not any(project.results.glob("runs/endless/a/*"))


def test_a_worker_that_dies_names_its_plugin_and_costs_only_its_own_job(tmp_path):
    project = Project(tmp_path, quick_study())
    project.config["experiments"]["e"]["appendix"] = "crash.py"
    (tmp_path / "crash.py").write_text(CRASHES_ONCE)
    project.run("--retries", "2")
    assert "a worker process died (SIGKILL) while running crash.py (experiment e)" in project.said
    assert "It survived" in (project.results / "report.md").read_text()


def test_an_endless_plugin_is_named_and_can_be_stopped(tmp_path):
    project = Project(tmp_path, quick_study(plugins=["stuck.py"]))
    project.config["experiments"]["e"]["agents"] = {"mine": {"explore": "stuck"}}
    (tmp_path / "stuck.py").write_text(ENDLESS_RULE)
    project.run("--dry-run", command=snakemake_with("workflow.DRY_RUN_TIMEOUT = 2.5"))
    assert "stuck.py (experiment e, agent mine) had not ended a short trial" in project.said

    process = project.start(command=snakemake_with("workers.SECONDS_BEFORE_NOTICE = 1.5"))
    assert any("Still running stuck.py" in line for line in process.stdout)
    workers = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    said = finish(process, 20)
    assert said.startswith("Interrupted while running stuck.py")
    assert "Traceback" not in said
    assert process.returncode != 0
    wait_for(lambda: have_gone(workers))
    assert not project.results.exists()

    code = """import rltestbed, signal, sys, threading, time
def interrupt():  # once the other thread stays at one instruction, which is the call of the compiled loop
    def places():
        return [(frame.f_code, frame.f_lasti) for frame in sys._current_frames().values()][1:-1]
    while threading.active_count() < 3 or places() != (time.sleep(0.3) or places()):
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=interrupt, daemon=True).start()
rltestbed.simulate({"kind": "gaussian_bandit"}, {"mine": {"explore": "stuck"}}, plugins="stuck.py", steps=9)"""
    said = finish(subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **PIPES), 60)
    assert f"KeyboardInterrupt: while running {tmp_path / 'stuck.py'}" in said


def test_a_full_disk_leaves_no_partial_file(tmp_path):
    project = Project(tmp_path, quick_study())
    project.config["experiments"]["e"]["steps"] = 5000

    def fill_disk():  # a write past this size fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    assert project.run(fails=True, preexec_fn=fill_disk) == []
    assert "parquet: File too large" in project.said
    assert not [path for path in project.results.glob("runs/**/*") if path.is_file()]


def test_a_failing_job_is_explained_once_and_leaves_no_old_report(tmp_path):
    project = Project(tmp_path, quick_study(seeds=2, plugins=["late.py"]))
    experiment = project.config["experiments"]["e"]
    (tmp_path / "late.py").write_text(rule_source("late", "0 if state.t < 20_000 else 99"))
    experiment["agents"]["b"] = {"explore": "late"}
    project.run()
    experiment["steps"] = 30_000  # past the trial that a plug-in is given first
    assert owners(project.run("--keep-going", fails=True)) == ["e/a/seed0", "e/a/seed1"]
    assert project.said.count("late.py") == 1
    assert project.published() == {}
