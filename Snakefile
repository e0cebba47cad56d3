# config.yaml -> run files -> tables -> figures -> report. docs/architecture.md explains the parts.

import sys
from pathlib import Path

sys.path.insert(0, str(Path(str(workflow.current_basedir), "workflow")))

from rltestbed.pipeline.workflow import Pipeline

pipeline = Pipeline(workflow, config)
layout = pipeline.layout


wildcard_constraints:
    experiment="[^/]+",
    agent="[^/]+",
    job=r"seed\d+-[0-9a-f]+",
    figure="[^/]+",


rule all:
    input:
        pipeline.targets(),


include: "workflow/rules/simulate.smk"
include: "workflow/rules/summarise.smk"
include: "workflow/rules/plot.smk"
include: "workflow/rules/report.smk"


onstart:
    pipeline.start()


onsuccess:
    pipeline.finish()


onerror:
    pipeline.finish(failed=True)
