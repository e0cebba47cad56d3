"""A whole job, in whichever commit is first on the path."""

import io

import numpy as np

from rltestbed.config.study import Source, build_study
from rltestbed.simulation.run import run_job
from rltestbed.simulation.runfile import RunFile
from workers import Work
from workloads import Workload


def prepare(workload: Workload) -> list[Work]:
    config = {"seeds": 1, "plugins": list(workload.plugins), "experiments": {"e": workload.experiment()}}
    study = build_study(Source(config, {}))
    ((job,),) = study.experiments["e"].jobs.values()

    def whole_job() -> io.BytesIO:
        run_job(job, file := io.BytesIO())
        return file

    def results(file: io.BytesIO) -> np.ndarray:
        return np.concatenate([batch["regret" if workload.horizon else "reward"] for batch in RunFile(file).runs()])

    whole_job()  # compiles
    return [Work(whole_job, workload.runs * workload.steps, results)]
