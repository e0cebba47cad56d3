"""One experiment's section of the report."""

from typing import TypedDict

from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment
from rltestbed.config.outputs import figures_of, table_file, tables_of
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import blaming_plugins, load_plugin
from rltestbed.report import checks, findings, setup
from rltestbed.report.markdown import render
from rltestbed.report.results import Results

CAPTIONS = {
    "sensitivity": "The mean over all runs at each setting.",
    "curves": "Means over runs, averaged over short windows of time. Bands are the 95% intervals of single times.",
    "opening": "The first steps, close up.",
    "grid": "State values and greedy moves: exact, and from each agent's mean Q-values. Single runs may differ. "
    "Any white cell cannot be reached.",
    "q_curves": "Mean Q-values over up to 100 runs of each seed, with 95% bands, against the exact values.",
    "q_values": "Each pair's final Q-value, averaged over runs, against its exact value.",
    "weights": "The weight that an arm's estimate gives to each of its past rewards, and to its initial value.",
    "single_runs": "Runs picked from the recorded ones as the clearest cases, so they are not typical.",
    "spread": "The spread across runs, apart from the uncertainty of their mean.",
}


class Section(TypedDict):
    finding: str
    markdown: str


def tables_needed(experiment: Experiment) -> list[str]:
    """The long tables are read only where they are used."""
    unused = {"traces", "q_curves", "reference_curves", "curves" if experiment.is_mdp else "runs"}
    return [name for name in tables_of(experiment) if experiment.appendix or name not in unused]


def write_section(experiment: Experiment, tables: Tables) -> Section:
    results = Results(experiment, tables)
    warnings = list(checks.warnings(results))
    with blaming_plugins():
        hooks = vars(load_plugin(experiment.appendix).module) if experiment.appendix else {}
        appendix, finding = (hooks[name](experiment, tables) if name in hooks else "" for name in ("write", "finding"))
    if not (isinstance(appendix, str) and isinstance(finding, str)):
        raise StudyError(f"{experiment.appendix}: `write` and `finding` must return text")
    markdown = render(
        "section",
        experiment=experiment,
        setup=setup.describe(experiment),
        agents=setup.agents_table(experiment),
        figures={figure: CAPTIONS[figure] for figure in figures_of(experiment)},
        shown=int(tables.agents.shown.sum()),
        contenders=len(results.contenders),
        results=findings.results_table(results),
        comparisons=findings.comparisons_table(results),
        family=len(tables.comparisons),
        observations=[*warnings, *filter(None, [finding]), *findings.observations(results)],
        verdicts=checks.verdicts_table(results),
        remarks=list(checks.remarks(results)),
        appendix=appendix.strip(),
        files=[file for name in tables_of(experiment) if (file := table_file(name)).endswith(".csv")],
    )
    finding = finding or findings.headline(results, results.main, brief=True)
    return {"finding": " ".join([finding, *checks.tally(results), *warnings[:3]]), "markdown": markdown}
