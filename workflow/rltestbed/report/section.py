"""One experiment's section of the report, and its lines at the top."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypedDict

from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment
from rltestbed.config.figures import figures_of
from rltestbed.config.outputs import table_file, tables_of
from rltestbed.config.vary import describe
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import blaming_plugins, load_plugin
from rltestbed.figures.catalogue import caption
from rltestbed.report import answers, checks, observations, scores, setup
from rltestbed.report.claims import Claims
from rltestbed.report.markdown import blocks, folded, link, listed, text
from rltestbed.report.results import Results, cases_of

HOOKS = "write", "finding", "answer"  # the functions of an appendix that return Markdown


class Section(TypedDict):
    warnings: list[str]
    finding: str
    markdown: str
    claims: dict[str, int]  # how many have each verdict


def tables_needed(experiment: Experiment) -> list[str]:
    """The long tables are read only where they are used."""
    unused = {"traces", "q_curves", "reference_curves", "curves" if experiment.is_mdp else "runs"}
    return [name for name in tables_of(experiment) if experiment.appendix or name not in unused]


def write_section(experiment: Experiment, tables: Tables) -> Section:
    cases, appendix = cases_of(experiment, tables), _appendix(experiment, tables)
    claims, warnings = Claims(cases, experiment.claims), _merged(cases, checks.warnings)
    leading = [] if appendix["finding"] else claims.leading()
    learned = appendix["finding"] or claims.as_findings(leading) or answers.brief_answer(cases)
    figure, *more_figures = [_figure(name, experiment) for name in figures_of(experiment)] or [""]
    question, answer, table = text(experiment.keys.description or ""), _answer(cases), scores.compact_table(cases)
    verdicts = _merged(cases, lambda case: filter(None, [checks.summary(case)]))
    markdown = blocks(
        f"**Read the {link('warnings', '#:warnings')} first.**" if warnings else "",
        *(
            [appendix["answer"], question, figure]
            if appendix["answer"]
            else [question, f"**Answer.** {answer}", figure, table]
        ),
        " ".join([observations.best_at_edge(cases), *(verdicts if len(verdicts) == 1 else [])]).strip(),
        appendix["write"],
        claims.evidence([*leading, *claims.doubted()]),
        folded("Set-up", setup.describe(experiment), setup.agents_table(experiment)),
        folded(
            "More results",
            *([answer, table] if appendix["answer"] else []),
            *more_figures,
            _case_by_case(cases, _more_results),
            _files(experiment),
        ),
        folded("Is it right?", *(verdicts if len(verdicts) > 1 else []), _case_by_case(cases, checks.details)),
    )
    finding = " ".join([learned, *claims.doubts(), answers.few_runs(cases)]).strip()
    return {"warnings": warnings, "finding": finding, "markdown": markdown, "claims": Counter(claims.verdicts.values())}


def _appendix(experiment: Experiment, tables: Tables) -> dict[str, str]:
    with blaming_plugins():
        hooks = vars(load_plugin(experiment.appendix).module) if experiment.appendix else {}
        texts = {name: hooks[name](experiment, tables) if callable(hooks.get(name)) else "" for name in HOOKS}
    for name, returned in texts.items():
        if not isinstance(returned, str):
            raise StudyError(f"{experiment.appendix}: `{name}` must return text")
    texts["finding"] = " ".join(texts["finding"].split())  # it must stay on one line of a list
    return {name: returned.strip() for name, returned in texts.items()}


def _answer(cases: list[Results]) -> str:
    seen = (
        [*observations.first_impressions(cases[0]), observations.most_pulled_arm(cases[0])] if len(cases) == 1 else []
    )
    return " ".join(filter(None, [answers.answer(cases), *seen]))


def _figure(name: str, experiment: Experiment) -> str:
    picture = link(f"{experiment.title}: {name.replace('_', ' ')}", f"figures/{experiment.name}/{name}.png")
    words = text(caption(name, experiment))
    return blocks(f"!{picture}", words and f"*{words}*")


def _more_results(results: Results) -> str:
    shown = [] if results.experiment.varied else scores.shown_metrics(results)
    tables = scores.other_metrics(results, shown), scores.comparisons_table(results), observations.pulls_table(results)
    return blocks(observations.spike(results), *tables)


def _files(experiment: Experiment) -> str:
    folder = f"tables/{experiment.name}/"
    files = [file for file in map(table_file, tables_of(experiment)) if file.endswith(".csv")]
    return f"The numbers are in {text(folder)}: {', '.join(link(file, folder + file) for file in files)}."


def _merged(cases: list[Results], lines_of: Callable[[Results], Iterable[str]]) -> list[str]:
    """The lines of all cases, each once. One that is not true of them all says where it is."""
    places: dict[str, list[str]] = {}
    for case in cases:
        for line in dict.fromkeys(lines_of(case)):
            places.setdefault(line, []).append(describe(case.experiment.varied))
    return [
        line if len(own) == len(cases) else f"At {text(listed(own, most=4))}: {line}" for line, own in places.items()
    ]


def _case_by_case(cases: list[Results], write: Callable[[Results], str]) -> str:
    if len(cases) == 1:
        return write(cases[0])
    written = {describe(case.experiment.varied): write(case) for case in cases[: scores.SHOWN_ROWS]}
    return blocks(*(blocks(f"**{text(values)}**", own) for values, own in written.items() if own))
