"""Exploration in multi-armed bandits and tabular reinforcement learning, held against exact solutions.

Names load on first use, so that a plug-in which imports `Rule` does not wait for LLVM or Matplotlib.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "api.simulate": ["simulate"],
    "api.load": ["load"],
    "api.solve": ["solve"],
    "api.make": ["make"],
    "checking.check": ["check"],
    "analysis.tables": ["Tables"],
    "core.errors": ["StudyError"],
    "core.choice": ["argmax", "largest", "sample", "share_among_best"],
    "core.random": ["Random"],
    "agents.algorithm": ["Algorithm", "Memory", "Problem"],
    "agents.rule": ["Rule", "IndexRule"],
    "agents.learner": ["Learner", "Step"],
    "agents.schedule": ["Schedule"],
    "agents.state": ["State"],
    "environments.environment": ["Bandit", "Mdp", "Walk"],
    "environments.table": ["Outcome"],
    "figures.plots": [
        "plot_curves",
        "plot_spread",
        "plot_single_runs",
        "plot_weights",
        "plot_grid",
        "plot_q_curves",
        "plot_q_values",
        "plot_sensitivity",
        "plot_scaling",
        "plot_pulls",
    ],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"rltestbed has no '{name}'. It has: {', '.join(__all__)}")
    return getattr(import_module(f"rltestbed.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
