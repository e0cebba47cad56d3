"""Finds the faults that only solving or compiling can show, before any job runs.

Each check imports what it needs, as most studies need none of them.
"""

import io
from collections.abc import Iterable
from dataclasses import replace

from rltestbed.config.experiment import Experiment
from rltestbed.core.digests import PACKAGE
from rltestbed.core.errors import StudyError, under
from rltestbed.core.plugins import load_plugin
from rltestbed.simulation.job import Job, Setup


def try_out(experiment: Experiment) -> None:
    if experiment.is_mdp and experiment.protocol.discount == 1:
        from rltestbed.exact.optimal import optimum

        with under("discount"):
            optimum(experiment.table, 1.0)
    setups = {jobs[0].setup.code: (entrant, jobs[0].setup) for entrant, jobs in experiment.jobs.items()}
    for entrant, setup in setups.values():
        if setup.plugin_files():
            with under("agents", entrant.group):
                _run_briefly(setup)
    if (
        (file := experiment.appendix)
        and not file.is_relative_to(PACKAGE)
        and not hasattr(load_plugin(file).module, "write")
    ):
        raise StudyError(f"{file} must define write(experiment, tables)", "appendix")


def _run_briefly(setup: Setup) -> None:
    from rltestbed.simulation.run import run_job

    protocol, outputs = setup.protocol, (io.BytesIO(), io.BytesIO())
    brief = replace(protocol, length=min(protocol.length, 200), runs=min(protocol.runs, 4), record_runs=0)
    for output in outputs:
        run_job(Job(replace(setup, protocol=brief), seed=0), output)
    if outputs[0].getvalue() != outputs[1].getvalue():
        raise StudyError(f"{' or '.join(setup.plugin_files())}: a run does not repeat. Draw from `rng`, not np.random.")


def font_warning(experiments: Iterable[Experiment]) -> str | None:
    text = ""
    for each in experiments:
        text += "".join(
            [
                *(entrant.label for entrant in each.entrants),
                *(each.table.states + each.table.actions if each.is_mdp else []),
            ]
        )
    # Latin, Greek, Cyrillic, punctuation and subscripts are in Matplotlib's own font.
    unusual = "".join(sorted({letter for letter in text if letter > "\u052f" and not "\u2010" <= letter <= "\u208e"}))
    if not unusual:
        return None
    from rltestbed.figures.fonts import fonts_for

    if missing := fonts_for(unusual)[1]:
        return (
            f"Warning: no installed font has the characters {missing[:20]}, so figures show boxes for them. Install "
            "one that does (for Chinese, Japanese or Korean: fonts-noto-cjk), and run again with --forcerun plot."
        )
    return None
