"""Reads one agent's run files, a piece at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rltestbed.analysis.measures import Measures
from rltestbed.analysis.statistics import Moments
from rltestbed.config.experiment import Experiment
from rltestbed.simulation.runfile import Columns, RunFile


@dataclass
class Gathered:
    runs: Columns  # the columns that have one number for each run. A metric that does not apply is NaN
    curves: dict[str, Columns]  # the means and intervals of those that apply
    traces: list[pd.DataFrame]


def gather(
    experiment: Experiment, measures: Measures, files: Iterable[RunFile], read_batch: Callable[[Columns], None]
) -> Gathered:
    pieces: dict[str, list[np.ndarray]] = defaultdict(list)
    curves: dict[str, Moments] = defaultdict(Moments)
    traces = []
    for seed, file in zip(experiment.seeds, files, strict=True):
        for batch in file.runs():
            for name, values in {"seed": np.full(len(batch["run"]), seed), **batch}.items():
                if values.ndim == 1:
                    pieces[name].append(values.copy())  # a view would keep the whole batch alive
            if "trace_action" in batch:
                traces.append(_traces(experiment, measures, seed, batch))
            read_batch(batch)
        for name, (_, mean, m2) in file.curves().items():
            curves[name] += Moments(experiment.protocol.runs, mean, m2)
    runs = {name: np.concatenate(parts) for name, parts in pieces.items()}
    measures.derive(runs, curves)
    runs |= {metric: np.full(len(runs["run"]), np.nan) for metric in experiment.metrics if metric not in runs}
    if runs["overflowed"].any():  # a mean over the other runs alone would mislead
        curves = {name: Moments(curve.count, curve.mean * np.nan, curve.m2) for name, curve in curves.items()}
    present = [name for name in experiment.curves if name in curves]
    intervals = {name: curves[name].interval(measures.range(name, curve=True)) for name in present}
    return Gathered(runs, intervals, traces)


def _traces(experiment: Experiment, measures: Measures, seed: int, batch: Columns) -> pd.DataFrame:
    times, count, chosen = measures.times, len(batch["trace_action"]), batch["trace_action"].ravel()
    columns = {"seed": seed, "run": np.repeat(batch["run"][:count], len(times)), "t": np.tile(times, count)}
    earned = {"return" if experiment.protocol.episodic else "reward": batch["trace_reward"].ravel()}
    parts = [pd.DataFrame(columns | measures.choices(chosen) | earned)]
    for prefix, name in ("q", "trace_q"), ("mean", "trace_means"):
        if name in batch:
            names = [f"{prefix} {each}" for each in measures.names()]
            parts.append(pd.DataFrame(batch[name].reshape(len(chosen), -1), columns=names))
    return pd.concat(parts, axis=1)
