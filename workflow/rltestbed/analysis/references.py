"""Exact quantities, each tied to the one metric that has its units, discount and cut-off."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment

# A reference to a metric of whole runs is a level on this curve.
CURVE_OF = {
    "return": "return",
    "final_return": "return",
    "reward": "mean_reward",
    "final_optimal_action": "optimal_action",
}


class Reference(NamedTuple):
    name: str
    value: float  # NaN where it is not known
    metric: str = ""
    agent: str = ""


class Line(NamedTuple):
    name: str
    agent: str
    metric: str
    t: np.ndarray
    value: np.ndarray


def set_references(
    tables: Tables, experiment: Experiment, references: Iterable[Reference], lines: Iterable[Line] = ()
) -> None:
    known = [reference for reference in references if not math.isnan(reference.value)]
    tables.references = pd.DataFrame(known)[["name", "agent", "value", "metric"]]
    ends = np.array([1, experiment.protocol.length])
    levels = [
        Line(name, agent, CURVE_OF[metric], ends, np.full(2, value))
        for name, value, metric, agent in known
        if CURVE_OF.get(metric) in experiment.curves
    ]
    points = [np.broadcast_arrays(*line) for line in (*levels, *lines)]
    columns = [np.concatenate(column) for column in zip(*points, strict=True)] or [np.empty(0)] * len(Line._fields)
    tables.reference_curves = pd.DataFrame(dict(zip(Line._fields, columns, strict=True)))
