"""An experiment's tables, in memory and on disk. docs/results.md describes their columns."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rltestbed.config.metrics import METRICS
from rltestbed.config.outputs import LONG_TABLES, table_file
from rltestbed.core.errors import StudyError, suggest
from rltestbed.core.files import atomic
from rltestbed.core.numbers import estimate

TEXT_COLUMNS = {
    *("experiment", "agent", "agent_a", "agent_b", "group", "label", "group_label", "swept", "facet", "edge", "name"),
    *("state", "action", "symbol", "moves", "metric", "claim", "expected", "measured", "verdict", "reason"),
    *("arm", "detail", "color", "ranked_by"),
}
FORMULA = re.compile(r"[=@\t\r']|[+-](?![\d.]+(e[+-]?\d+)?$)")  # what a spreadsheet would run, or take for our escape


@dataclass(repr=False)
class Tables:
    """A table that does not apply to the experiment is empty."""

    agents: pd.DataFrame = field(default_factory=pd.DataFrame)
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    runs: pd.DataFrame = field(default_factory=pd.DataFrame)
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    references: pd.DataFrame = field(default_factory=pd.DataFrame)
    reference_curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    comparisons: pd.DataFrame = field(default_factory=pd.DataFrame)
    claims: pd.DataFrame = field(default_factory=pd.DataFrame)
    tuning: pd.DataFrame = field(default_factory=pd.DataFrame)
    traces: pd.DataFrame = field(default_factory=pd.DataFrame)
    q_values: pd.DataFrame = field(default_factory=pd.DataFrame)
    q_curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    settling: pd.DataFrame = field(default_factory=pd.DataFrame)
    grid: pd.DataFrame = field(default_factory=pd.DataFrame)
    weights: pd.DataFrame = field(default_factory=pd.DataFrame)
    first_impressions: pd.DataFrame = field(default_factory=pd.DataFrame)
    pulls: pd.DataFrame = field(default_factory=pd.DataFrame)
    checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    scaling: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def varied_keys(self) -> list[str]:
        return _varied_columns(self.scaling.columns)

    @property
    def cases(self) -> list[dict[str, Any]]:
        """The values of the varied keys, case by case. Without `vary` there is one case, with no keys."""
        values = self.scaling.iloc[:, : len(self.varied_keys)]
        return values.set_axis(self.varied_keys, axis=1).drop_duplicates().to_dict("records") or [{}]

    def of_case(self, varied: dict[str, Any]) -> "Tables":
        """One case's tables, as an experiment without `vary` would have them."""
        if varied not in self.cases:
            raise StudyError(f"there is no case {varied}. {suggest('', map(str, self.cases))}")
        if not varied:
            return self
        return Tables(**{name: _rows_of(table, varied) for name, table in self._filled().items() if name != "scaling"})

    @classmethod
    def of_cases(cls, cases: list[tuple[dict[str, Any], "Tables"]]) -> "Tables":
        """Each table of all cases, one below another, with a leading column for each varied key."""
        values, tables = pd.DataFrame([varied for varied, _ in cases]), cls()
        for name in dict.fromkeys(name for _, case in cases for name in case._filled()):
            parts = [getattr(case, name) for _, case in cases]
            rows = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
            setattr(tables, name, _with_values(rows, values.iloc[np.repeat(values.index, list(map(len, parts)))]))
        return tables

    def _filled(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in vars(self).items() if len(table.columns)}

    def __repr__(self) -> str:
        sizes = {name: len(table) for name, table in self._filled().items()}
        return f"Tables({', '.join(f'{name}: {rows:,} rows' for name, rows in sizes.items() if rows)})"

    def _repr_html_(self) -> str:
        """In a notebook: any failed check, each agent's scores, the claims, and the names of the tables."""
        parts = [f"<p><strong>{escape(failure)}</strong></p>" for failure in self.failed_checks()]
        if len(self.summary):
            parts += [self._scores().to_html(max_rows=40, na_rep=""), "<p>Means over runs, with 95% intervals.</p>"]
        if len(self.claims):
            parts.append(self.claims.drop(columns="expected").to_html(index=False, max_rows=40))
        return "".join([*parts, f"<p><code>{escape(repr(self))}</code></p>"])

    def _scores(self) -> pd.DataFrame:
        """Agents by metrics, as text."""
        scores = next(table for table in (self.scaling, self.tuning, self.summary) if len(table))
        index, rows = [*scores.columns[: len(self.varied_keys)], "agent"], dict[tuple, dict]()
        for row in scores.to_dict("records"):
            text = estimate(row["mean"], row["ci_low"], row["ci_high"], METRICS[row["metric"]].is_share)
            key = tuple(row[name] for name in index)
            rows.setdefault(key, dict(zip(index, key, strict=True)))[row["metric"]] = text
        return pd.DataFrame(rows.values()).set_index(index)

    def failed_checks(self) -> list[str]:
        """A sentence for each learner of the user's that failed its check."""
        failed = self.checks[self.checks.verdict == "fails"] if len(self.checks) else pd.DataFrame()
        return list(dict.fromkeys(f"{row.agent} fails its check. {row.detail}" for row in failed.itertuples()))

    def optimal_share(self, agent: str) -> float:
        """On an MDP, the share of this agent's runs whose final greedy policy is optimal from the start."""
        best = self.references.value[self.references.name == "optimal_value"].iloc[0]
        return float(np.isclose(self.runs.greedy_value[self.runs.agent == agent], best, rtol=1e-7, atol=1e-12).mean())

    def write(self, folder: Path, names: Iterable[str]) -> None:
        for name in names:
            write_table(getattr(self, name), folder / table_file(name))

    @classmethod
    def read(cls, folder: Path, names: Iterable[str]) -> "Tables":
        scaling, files = folder / table_file("scaling"), {name: folder / table_file(name) for name in names}
        varied = _varied_columns(_header(scaling)) if scaling.exists() else []
        read = {name: pd.read_parquet(f) if name in LONG_TABLES else read_csv(f, varied) for name, f in files.items()}
        return cls(**read)


def _varied_columns(scaling_columns: Iterable[str]) -> list[str]:
    return [name.removeprefix("varied_") for name in takewhile(lambda name: name != "agent", scaling_columns)]


def _with_values(table: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """A varied key that is also one of the table's own columns, as `steps` is in `runs`, gets a prefix."""
    names = [f"varied_{key}" if key in table else key for key in values]
    return pd.concat([values.set_axis(names, axis=1).reset_index(drop=True), table], axis=1)


def _rows_of(table: pd.DataFrame, varied: dict[str, Any]) -> pd.DataFrame:
    values = {f"varied_{key}" if f"varied_{key}" in table else key: value for key, value in varied.items()}
    chosen = np.logical_and.reduce([table[column] == value for column, value in values.items()])
    rows = table[chosen].drop(columns=list(values)).reset_index(drop=True)
    others = [name for name in rows if name.startswith("mean ") and rows[name].isna().all()]  # other cases' arms
    return rows.drop(columns=[*others, *(f"q {name.removeprefix('mean ')}" for name in others)])


def write_table(table: pd.DataFrame, path: Path) -> None:
    with atomic(path) as temporary:
        if path.suffix == ".parquet":
            repetitive = [name for name in table if table[name].dtype.kind != "f"]  # trying floats doubles the time
            table.to_parquet(temporary, index=False, use_dictionary=repetitive)
            return
        text = {
            name: table[name].map(_escape_formula) for name in table if not pd.api.types.is_numeric_dtype(table[name])
        }
        table.assign(**text).to_csv(temporary, index=False, float_format="%.9g", lineterminator="\n")


def read_csv(path: Path, varied: Sequence[str] = ()) -> pd.DataFrame:
    """Names stay text, even `1` or `NA`. The leading columns of the varied keys have the type of their values."""
    text = TEXT_COLUMNS.difference(_header(path)[: len(varied)] if varied else [])
    table = pd.read_csv(path, dtype=dict.fromkeys(text, "str"), keep_default_na=False, na_values=[""])
    texts = [name for name in table if name in text or pd.api.types.is_string_dtype(table[name])]
    return table.assign(**{name: table[name].fillna("").str.removeprefix("'") for name in texts})


def _header(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        return next(csv.reader(file))


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
