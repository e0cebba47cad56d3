"""What every plot function takes: `Tables` or DataFrames, a choice of agents and of case, and the sheet's options."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import wraps
from typing import Any

import pandas as pd

from rltestbed.analysis.tables import Tables
from rltestbed.config.figure_kinds import KINDS
from rltestbed.config.figures import named_agents
from rltestbed.config.looks import LINES_PER_PANEL
from rltestbed.config.vary import describe
from rltestbed.core.errors import StudyError, suggest
from rltestbed.figures.fonts import fonts_for
from rltestbed.figures.looks import avoiding_given_colours
from rltestbed.figures.sheet import Sheet
from rltestbed.figures.style import styled

TABLES = {each.name for each in fields(Tables)}
OPTIONS = inspect.signature(Sheet).parameters
TEXT = "agent", "label", "state", "action", "arm", "symbol"


def plot(draw: Callable[..., None]) -> Callable[..., Any]:
    """Make `plot_<kind>(sheet, table, ...)` a function for users. Arguments named after tables come from `Tables`."""
    kind = draw.__name__.removeprefix("plot_")
    _, *own = inspect.signature(draw).parameters.values()
    where = inspect.Parameter("where", inspect.Parameter.KEYWORD_ONLY, default=None)
    own = [own[0], *(each.replace(default=None) if each.name in TABLES else each for each in own[1:])]
    signature = inspect.Signature([*own, where, *(each.replace(kind=where.kind) for each in OPTIONS.values())])

    @wraps(draw)
    def public(*arguments: Any, **keywords: Any) -> Any:
        keywords = {"metrics" if key == "metric" else key: value for key, value in keywords.items()}
        given = signature.bind(*arguments, **keywords).arguments
        sheet, case = Sheet(**{key: given.pop(key) for key in OPTIONS if key in given}), given.pop("where", None)
        names = None if isinstance(given.get("agents"), pd.DataFrame | None) else given.pop("agents")
        tables = _tables(given, [each.name for each in own if each.name in TABLES], kind)
        sheet.title = _select_case(tables, own[0].name, case, last_by_default=kind != "scaling")
        if "agents" in tables:
            tables["agents"] = avoiding_given_colours(tables["agents"])
        if names is not None:
            _select_agents(tables, own[0].name, [names] if isinstance(names, str) else list(names))
        if len(sheet.given) == 1 and "agents" in tables:
            tables["agents"] = tables["agents"].assign(facet="")
        texts = [map(str, table[key].unique()) for table in tables.values() for key in TEXT if key in table]
        with styled(sheet.style(fonts_of(text for each in texts for text in each))):
            draw(sheet, **given | tables)
            return sheet.finish()

    public.__signature__ = signature  # type: ignore[attr-defined]
    return public


def fonts_of(texts: Iterable[str]) -> list[str]:
    return fonts_for("".join(sorted(set("".join(texts)))))[0]


def chosen_metrics(wanted: str | Iterable[str] | None, table: pd.DataFrame, default: list[str]) -> list[str]:
    metrics = [wanted] if isinstance(wanted, str) else list(wanted or default)
    for metric in metrics:
        if metric not in (known := list(table.metric.unique())):
            raise StudyError(f"no agent here has the metric '{metric}'. {suggest(metric, known)}")
    return metrics


def ranking_metric(table: pd.DataFrame, agents: pd.DataFrame | None) -> str:
    return table.metric.iloc[0] if agents is None else agents.ranked_by.iloc[0]


def varied_keys(table: pd.DataFrame) -> list[str]:
    """Under `vary`, they lead every table."""
    return [
        key.removeprefix("varied_") for key in table.columns[: table.columns.get_loc("agent")] if key != "experiment"
    ]


def _tables(given: dict[str, Any], names: list[str], kind: str) -> dict[str, pd.DataFrame]:
    """The tables that have rows, taken out of the arguments."""
    source, found = given[names[0]], {name: given.pop(name) for name in names if name in given}
    if isinstance(source, Tables):
        found = {name: getattr(source, name) for name in names} | {n: t for n, t in found.items() if n != names[0]}
    elif not isinstance(source, pd.DataFrame):
        hint = f" Choose an experiment, as in results[{next(iter(source), '')!r}]." if isinstance(source, dict) else ""
        raise StudyError(f"plot_{kind} takes `Tables`, or its `{names[0]}` table, not a {type(source).__name__}.{hint}")
    if found[names[0]].empty:
        raise StudyError(f"the `{names[0]}` table is empty, so there is nothing to draw. It needs {KINDS[kind].needs}.")
    if lacking := [key for key in ("agent", KINDS[kind].column) if key not in found[names[0]]]:
        raise StudyError(f"plot_{kind} takes the `{names[0]}` table, and this one has no column '{lacking[0]}'")
    return {name: table for name, table in found.items() if table is not None and not table.empty}


def _select_case(tables: dict[str, pd.DataFrame], main: str, where: dict | None, last_by_default: bool) -> str:
    """Keep the rows of one case of `vary`, and say which it is."""
    keys, case = varied_keys(tables[main]), dict(where or {})
    if unknown := [key for key in case if key not in keys]:
        raise StudyError(f"'{unknown[0]}' is not varied here. {suggest(unknown[0], keys)}", "where")
    for key in keys if last_by_default else list(case):
        values = tables[main][_column(tables[main], key)].unique().tolist()
        if (value := case.setdefault(key, values[-1])) not in values:
            raise StudyError(f"{value!r} is not one of its values: {', '.join(map(repr, values))}", "where", key)
        for name, table in list(tables.items()):
            if (column := _column(table, key)) in table:
                tables[name] = table[table[column] == value].drop(columns=column)
    return describe(case)


def _column(table: pd.DataFrame, key: str) -> str:
    return f"varied_{key}" if f"varied_{key}" in table else key


def _select_agents(tables: dict[str, pd.DataFrame], main: str, names: list[str]) -> None:
    """A sweep's name stands for all its points, or if it is tuned for its best."""
    if (agents := tables.get("agents")) is None:
        present = list(tables[main].agent.unique())
        named_agents(names, dict(zip(present, present, strict=True)))
        tables[main] = tables[main][tables[main].agent.isin([*names, ""])]
        return
    order = named_agents(names, dict(zip(agents.agent, agents.group, strict=True)))
    agents = agents[agents.agent.isin(order)].sort_values(
        "agent", key=lambda name: name.map(order.index), kind="stable"
    )
    few = agents.agent.nunique() <= LINES_PER_PANEL
    shown = agents.shown | agents.agent.isin(names) | (few & ~agents.tuned)
    tables["agents"] = agents.assign(shown=shown, facet="" if shown.sum() <= LINES_PER_PANEL else agents.facet)
