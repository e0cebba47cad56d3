"""What jobs ask of a cluster, and a real Slurm."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rltestbed
import slurm_cluster
from helpers import BIN, CLIFF, PROJECT, TESTBED, Project, epsilon, experiment_of, mdp, table_of
from rltestbed.pipeline import resources

Q_LEARNING = epsilon(0.1, learner="q_learning", step_size=1)
PLAIN = """def train(env, steps):
    env.reset()
    for _ in range(steps):
        env.step(env.action_space.sample())
"""


def stay_or_quit(ending=0.0, for_quitting=0):
    stay = [{"to": "s", "reward": 1, "probability": 1 - ending}, {"to": "end", "probability": ending}]
    return mdp({"s": {"stay": stay if ending else stay[:1], "quit": [{"to": "end", "reward": for_quitting}]}})


@given(st.sampled_from([0.5, 1e-2, 1e-3, 1e-5]), st.sampled_from([7, 1000, 5000, 10**7]), st.sampled_from([0, 10**9]))
def test_episodes_are_taken_to_last_as_long_as_an_agent_may_stay(ending, cut_off, for_quitting):
    geometric = (1 - (1 - ending) ** cut_off) / ending
    estimate = resources.episode_length(table_of(stay_or_quit(ending, for_quitting)), 0.9, cut_off)
    assert 0.99 * geometric <= estimate <= 1.6 * geometric


def test_long_episodes_get_their_time_and_short_ones_share_a_job():
    def setup_of(environment, **keys):
        ((job,),) = experiment_of(environment, Q_LEARNING, **keys).jobs.values()
        return job.setup

    keys = {"discount": 0.99, "runs_per_seed": 500}
    staying = setup_of(stay_or_quit(), episodes=1000, max_episode_steps=10_000, **keys)
    assert resources.seconds(staying) == pytest.approx(resources.seconds(setup_of(stay_or_quit(), steps=10**7, **keys)))
    assert resources.group(staying) is None
    assert resources.episode_length(table_of(CLIFF), 1.0, 10_000) == 13
    assert resources.group(setup_of(CLIFF, episodes=500, **keys)) == "short"


def obstacle():
    if missing := [program for program in slurm_cluster.PROGRAMS if not shutil.which(program)]:
        return f"needs {', '.join(missing)}"
    if os.geteuid() or subprocess.run([*slurm_cluster.NAMESPACES, "true"], capture_output=True).returncode:
        return "needs root, and the right to make namespaces"
    return None


@pytest.mark.skipif(bool(obstacle()), reason=f"a throw-away Slurm {obstacle()}")
def test_a_slurm_that_forgets_ended_jobs_while_the_study_is_edited(tmp_path):
    """Slurm purges ended jobs only once a minute, so here squeue's answer is filtered as a purge would leave it."""
    (tmp_path / "plain.py").write_text(PLAIN)
    agents = {"plain": {"python": f"{tmp_path / 'plain.py'}:train"}, "mine": {"explore": "count_bonus", "beta": 1}}
    # An agent might stay until this far cut-off, so the job goes alone. This one soon quits.
    long = {"environment": stay_or_quit(), "discount": 0.9, "episodes": 50, "max_episode_steps": 10**7}
    experiments = {
        "short": {"environment": TESTBED, "steps": 50, "agents": agents, "figures": []},
        "long": long | {"agents": {"q": Q_LEARNING}, "figures": []},
    }
    shared = {"seeds": 1, "runs_per_seed": 10, "plugins": [str(PROJECT / "examples/count_bonus.py")]}
    project = Project(tmp_path, shared | {"experiments": experiments})
    (tmp_path / "bin").mkdir()
    for name, script in {
        "squeue": f'{shutil.which("squeue")} "$@" | sed /COMPLETED/d',
        "sbatch": f"echo 'experiments: [half edited' > config.yaml; exec {shutil.which('sbatch')} \"$@\"",
    }.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    options = ["--configfile", "config.yaml", "--seconds-between-status-checks", "1"]
    options += ["--slurm-init-seconds-before-status-checks", "1"]
    with tempfile.TemporaryDirectory() as cluster:  # a socket's path must be short
        snakemake = [BIN / "snakemake", "-s", PROJECT / "Snakefile", "--profile", PROJECT / "profiles/slurm"]
        command = [*slurm_cluster.NAMESPACES, sys.executable, slurm_cluster.__file__, cluster, *snakemake]
        assert len(project.run(*options, command=command, env=environment)) == 3
        completed = Path(cluster, "completed").read_text()
    assert completed.count("JobState=COMPLETED") == 2  # the two short jobs went as one
    assert "half edited" in (tmp_path / "config.yaml").read_text()
    for name, tables in rltestbed.load(project.results, allow_outdated=True).items():
        pd.testing.assert_frame_equal(tables.runs, rltestbed.simulate(**experiments[name], **shared).runs)
