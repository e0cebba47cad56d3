"""Tables that only bandits have."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from rltestbed.agents.agent import Agent
from rltestbed.agents.estimator import Estimator
from rltestbed.analysis.references import Line, Reference, set_references
from rltestbed.analysis.statistics import SHARE, Moments, Range
from rltestbed.analysis.tables import Tables
from rltestbed.config.agents import Entrant
from rltestbed.config.experiment import Experiment
from rltestbed.config.tasks import BanditTask
from rltestbed.exact.bandits import mean_rewards, means_at, optimal_share
from rltestbed.simulation.runfile import Columns

WEIGHTED_PULLS = 30
WARM_UP_OUTCOMES = "misled", "recovered", "abandoned"


class BanditTables:
    def __init__(self, experiment: Experiment, task: BanditTask) -> None:
        self.experiment, self.task, self.bandit = experiment, task, task.bandit
        arms, self.pulls = self.bandit.arm_names(), Moments()
        self.arms = [str(rank) for rank in range(1, len(arms) + 1)] if self.bandit.means_are_drawn() else arms

    def batch_reader(self, entrant: Entrant) -> Callable[[Columns], None]:
        """A function to call on each batch of this agent's runs, before `tables`."""
        self.pulls = Moments()
        return self._count_pulls

    def _count_pulls(self, runs: Columns) -> None:
        self.pulls += Moments.of(runs["pulls"].astype(float))

    def tables(self, entrant: Entrant, runs: Columns) -> dict[str, pd.DataFrame]:
        pulls = self.pulls.interval(Range(0.0, self.experiment.protocol.length))
        tables = {"pulls": pd.DataFrame({"arm": self.arms} | pulls)}
        if "misled" in runs:
            tables["first_impressions"] = first_impressions(runs)
        if isinstance(entrant.agent, Agent) and self.task.shows_weights(entrant.agent):
            tables["weights"] = reward_weights(entrant.agent.estimator)
        return tables

    def add_references(self, tables: Tables, shown: list[str]) -> None:
        times, rate = self.experiment.protocol.recorded_times(), self.bandit.lai_robbins_rate()
        best, random = means_at(self.bandit, times)
        lines = [Line("best_reward", "", "reward", times, best), Line("random_reward", "", "reward", times, random)]
        lines += [Line("lai_robbins_rate", "", "regret", times, rate * np.log(times))] if rate else []
        lines = lines if self.bandit.pulls_are_independent() else []  # a replay's rows need not pay their means
        references = [*self._references(), Reference("lai_robbins_rate", rate or np.nan)]
        set_references(tables, self.experiment, references, lines)

    def _references(self) -> Iterator[Reference]:
        protocol, share = self.experiment.protocol, optimal_share(self.bandit)
        best, random = mean_rewards(self.bandit, 1, protocol.length)
        final, _ = mean_rewards(self.bandit, protocol.final_start + 1, protocol.length)
        yield Reference("best_reward", best, "reward")
        yield Reference("random_reward", random, "reward")
        yield Reference("best_final_reward", final, "final_reward")
        for entrant in self.experiment.entrants:
            rule = entrant.agent.rule if isinstance(entrant.agent, Agent) else None
            if share and rule and (ceiling := rule.optimal_action_ceiling(share)) is not None:
                yield Reference("optimal_action_ceiling", ceiling, "final_optimal_action", entrant.name)


def reward_weights(estimator: Estimator) -> pd.DataFrame:
    """The weight of each reward in an arm's estimate after some pulls. Pull 0 is the initial value.

    The estimate is linear in these, so each weight is the estimate when that one alone is 1.
    """
    weights = []
    for marked in range(WEIGHTED_PULLS + 1):
        probe = estimator.model_copy(update={"initial_value": float(marked == 0)})
        q, tally = np.array([probe.initial_value]), np.zeros(1)
        for pull in range(1, WEIGHTED_PULLS + 1):
            probe.update(q, np.array([pull]), tally, 0, float(pull == marked))
        weights.append(q[0])
    return pd.DataFrame({"pull": range(WEIGHTED_PULLS + 1), "weight": weights})


def first_impressions(runs: Columns) -> pd.DataFrame:
    """The share of runs with each outcome of the warm-up."""
    moments = Moments.of(np.column_stack([runs[outcome] for outcome in WARM_UP_OUTCOMES]).astype(float))
    return pd.DataFrame({"name": WARM_UP_OUTCOMES, "runs": moments.count} | moments.interval(SHARE))
