"""Tables that only bandits have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rltestbed.agents.estimator import Estimator
from rltestbed.analysis.references import Line, Reference, set_references
from rltestbed.analysis.statistics import Moments
from rltestbed.analysis.tables import Tables
from rltestbed.config.agents import Entrant
from rltestbed.config.experiment import Experiment
from rltestbed.environments.environment import Bandit
from rltestbed.exact.bandits import mean_rewards, means_at, optimal_share
from rltestbed.simulation.runfile import Columns

PULLS = 30
FATES = "misled", "recovered", "abandoned"


class BanditTables:
    def __init__(self, experiment: Experiment, bandit: Bandit) -> None:
        self.experiment, self.bandit = experiment, bandit

    def visitor(self, entrant: Entrant) -> None:
        """A bandit's runs have nothing that must be reduced as it is read."""

    def tables(self, entrant: Entrant, runs: Columns) -> dict[str, pd.DataFrame]:
        tables = {"first_impressions": first_impressions(runs)} if "misled" in runs else {}
        if not self.bandit.stationary() and entrant.agent.rule.takes_estimator and entrant.agent.rule.reads_estimates:
            tables["weights"] = reward_weights(entrant.agent.estimator)
        return tables

    def add_references(self, tables: Tables, shown: list[str]) -> None:
        times, rate = self.experiment.protocol.recorded_times(), self.bandit.lai_robbins_rate()
        best, random = means_at(self.bandit, times)
        lines = [Line("best_reward", "", "reward", times, best), Line("random_reward", "", "reward", times, random)]
        lines += [Line("lai_robbins_rate", "", "regret", times, rate * np.log(times))] if rate else []
        set_references(
            tables, self.experiment, [*self._ceilings(), Reference("lai_robbins_rate", rate or np.nan)], lines
        )

    def _ceilings(self) -> Iterator[Reference]:
        protocol, share = self.experiment.protocol, optimal_share(self.bandit)
        best, random = mean_rewards(self.bandit, 1, protocol.length)
        final, _ = mean_rewards(self.bandit, protocol.final_start + 1, protocol.length)
        yield Reference("best_reward", best, "reward")
        yield Reference("random_reward", random, "reward")
        yield Reference("best_final_reward", final, "final_reward")
        for entrant in self.experiment.entrants:
            if share and (ceiling := entrant.agent.rule.optimal_action_ceiling(share)) is not None:
                yield Reference("optimal_action_ceiling", ceiling, "final_optimal_action", entrant.name)


def reward_weights(estimator: Estimator) -> pd.DataFrame:
    """The weight of each reward in an arm's estimate after some pulls. Pull 0 is the initial value.

    The estimate is linear in these, so each weight is the estimate when that one alone is 1.
    """
    weights = []
    for marked in range(PULLS + 1):
        probe = estimator.model_copy(update={"initial_value": float(marked == 0)})
        q, tally = np.array([probe.initial_value]), np.zeros(1)
        for pull in range(1, PULLS + 1):
            probe.update(q, np.array([pull]), tally, 0, float(pull == marked))
        weights.append(q[0])
    return pd.DataFrame({"pull": range(PULLS + 1), "weight": weights})


def first_impressions(fates: dict[str, np.ndarray]) -> pd.DataFrame:
    """The share of runs that each fate befell."""
    moments = Moments.of(np.column_stack([fates[fate] for fate in FATES]).astype(float))
    return pd.DataFrame({"name": FATES, "runs": moments.count} | moments.interval())
