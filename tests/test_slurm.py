import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import slurm_cluster
from helpers import BIN, PROJECT, TESTBED, Project, epsilon


def obstacle():
    if missing := [program for program in slurm_cluster.PROGRAMS if not shutil.which(program)]:
        return f"needs {', '.join(missing)}"
    if os.geteuid() or subprocess.run([*slurm_cluster.NAMESPACES, "true"], capture_output=True).returncode:
        return "needs root, and the right to make namespaces"
    return None


@pytest.mark.skipif(bool(obstacle()), reason=f"a throw-away Slurm {obstacle()}")
def test_a_real_slurm_gives_the_tables_of_a_local_run(tmp_path):
    agents = {"eps": epsilon(0.1), "mine": {"explore": "count_bonus", "beta": 1}}
    # Episodes that might run to a far cut-off make this job's estimate long, so it goes alone.
    corridor = {"kind": "gridworld", "map": ["S" + "." * 200 + "G"]}
    learner = {"learner": "q_learning", "explore": "count_bonus", "beta": 1, "step_size": 1}
    experiments = {
        "short": {"environment": TESTBED, "steps": 50, "agents": agents},
        "long": {"environment": corridor, "discount": 1, "episodes": 15_000, "agents": {"mine": learner}},
    }
    config = {
        "seeds": 1,
        "runs_per_seed": 10,
        "plugins": [str(PROJECT / "examples/count_bonus.py")],
        "experiments": experiments,
    }
    project = Project(tmp_path, config)
    with tempfile.TemporaryDirectory() as cluster:  # a socket's path must be short
        snakemake = [BIN / "snakemake", "-s", PROJECT / "Snakefile", "--workflow-profile", PROJECT / "profiles/slurm"]
        command = [*slurm_cluster.NAMESPACES, sys.executable, slurm_cluster.__file__, cluster, *snakemake]
        assert len(project.run("--seconds-between-status-checks", "1", command=command)) == 3
        completed = Path(cluster, "completed").read_text()
    assert completed.count("JobState=COMPLETED") == 2  # the two short jobs went as one
    project.assert_equals_clean_run()
