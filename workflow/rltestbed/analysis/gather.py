"""Reads one agent's run files, a piece at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rltestbed.analysis.statistics import Moments
from rltestbed.config.experiment import Experiment
from rltestbed.simulation.runfile import Columns, RunFile


@dataclass
class Gathered:
    runs: Columns  # the columns that have one number for each run
    tables: dict[str, pd.DataFrame]  # the curves, and any traces


def gather(experiment: Experiment, files: Iterable[RunFile], visit: Callable[[Columns], None] | None) -> Gathered:
    pieces: dict[str, list[np.ndarray]] = defaultdict(list)
    curves: dict[str, Moments] = defaultdict(Moments)
    traces = []
    for seed, file in zip(experiment.seeds, files, strict=True):
        for batch in file.runs():
            for name, values in {"seed": np.full(len(batch["run"]), seed), **batch}.items():
                if values.ndim == 1:
                    pieces[name].append(values.copy())  # a view would keep the whole batch alive
            if "trace_q" in batch:
                traces.append(_traces(experiment, seed, batch))
            if visit:
                visit(batch)
        for name, (_, mean, m2) in file.curves().items():
            curves[name] += Moments(experiment.protocol.runs, mean, m2)
    runs = {name: np.concatenate(parts) for name, parts in pieces.items()}
    times, names = experiment.protocol.recorded_times(), experiment.curves
    spoiled = np.nan if runs["overflowed"].any() else 0.0
    stacked = Moments(
        len(runs["run"]), *(np.concatenate([getattr(curves[n], k) for n in names]) + spoiled for k in ("mean", "m2"))
    )
    table = pd.DataFrame({"metric": repeated(names, len(times)), "t": np.tile(times, len(names))} | stacked.interval())
    return Gathered(runs, {"curves": table} | ({"traces": pd.concat(traces)} if traces else {}))


def repeated(names: list[str], times: int) -> pd.api.extensions.ExtensionArray:
    """Each name so many times over. Equal stretches share their memory."""
    stretches = {name: pa.repeat(pa.scalar(name, pa.large_string()), times) for name in set(names)}
    return pd.array(pa.chunked_array([stretches[name] for name in names]), dtype="str")


def _traces(experiment: Experiment, seed: int, batch: Columns) -> pd.DataFrame:
    times, count = experiment.protocol.recorded_times(), len(batch["trace_q"])
    columns = {"seed": seed, "run": np.repeat(batch["run"][:count], len(times)), "t": np.tile(times, count)}
    chosen = batch["trace_action"].ravel()
    if experiment.is_mdp:
        states, actions = np.array(experiment.table.pair_names).T
        columns |= {"state": states[chosen], "action": actions[chosen]}
        names = [" ".join(pair) for pair in experiment.table.pair_names]
    else:
        columns |= {"action": chosen}
        names = [str(arm) for arm in range(experiment.environment.estimates())]
    columns |= {"return" if experiment.protocol.episodic else "reward": batch["trace_reward"].ravel()}
    parts = [pd.DataFrame(columns)]
    for prefix, name in ("q", "trace_q"), ("mean", "trace_means"):
        if name in batch:
            parts.append(pd.DataFrame(batch[name].reshape(len(chosen), -1), columns=[f"{prefix} {n}" for n in names]))
    return pd.concat(parts, axis=1)
