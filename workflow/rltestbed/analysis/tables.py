"""An experiment's tables, in memory and on disk. docs/results.md describes their columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
import pandas as pd

from rltestbed.config.outputs import LONG_TABLES, table_file
from rltestbed.core.files import atomic

TEXT_COLUMNS = {
    *("experiment", "agent", "agent_a", "agent_b", "group", "label", "group_label", "swept", "facet", "edge", "name"),
    *("state", "action", "symbol", "moves", "metric", "claim", "expected", "measured", "verdict", "reason"),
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

    def __repr__(self) -> str:
        sizes = {each.name: len(getattr(self, each.name)) for each in fields(self)}
        return f"Tables({', '.join(f'{name}: {rows:,} rows' for name, rows in sizes.items() if rows)})"

    def optimal_share(self, agent: str) -> float:
        """On an MDP, the share of this agent's runs whose final greedy policy is optimal from the start."""
        best = self.references.value[self.references.name == "optimal_value"].iloc[0]
        return float(np.isclose(self.runs.greedy_value[self.runs.agent == agent], best, rtol=1e-7, atol=1e-12).mean())

    def write(self, folder: Path, names: Iterable[str]) -> None:
        for name in names:
            write_table(getattr(self, name), folder / table_file(name))

    @classmethod
    def read(cls, folder: Path, names: Iterable[str]) -> "Tables":
        files = {name: folder / table_file(name) for name in names}
        return cls(**{name: (pd.read_parquet if name in LONG_TABLES else read_csv)(files[name]) for name in files})


def write_table(table: pd.DataFrame, path: Path) -> None:
    with atomic(path) as temporary:
        if path.suffix == ".parquet":
            table.to_parquet(temporary, index=False)
            return
        text = {name: table[name].map(_defused) for name in table if not pd.api.types.is_numeric_dtype(table[name])}
        table.assign(**text).to_csv(temporary, index=False, float_format="%.9g", lineterminator="\n")


def read_csv(path: Path) -> pd.DataFrame:
    """Names stay text, even `1` or `NA`."""
    table = pd.read_csv(path, dtype=dict.fromkeys(TEXT_COLUMNS, "str"), keep_default_na=False, na_values=[""])
    return table.assign(
        **{name: table[name].fillna("").str.removeprefix("'") for name in table if name in TEXT_COLUMNS}
    )


def _defused(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
