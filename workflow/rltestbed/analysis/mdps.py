"""Tables that only MDPs have."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from rltestbed.agents.agent import Agent
from rltestbed.analysis.grids import grid_table
from rltestbed.analysis.long_run import declared_limit, limit_values
from rltestbed.analysis.q_values import QCheck
from rltestbed.analysis.references import Reference, set_references
from rltestbed.analysis.tables import Tables
from rltestbed.config.agents import Entrant
from rltestbed.config.experiment import Experiment
from rltestbed.environments.environment import Mdp
from rltestbed.exact.horizon import reward_per_step, total_reward
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import start_values
from rltestbed.simulation.runfile import Columns


def _listed_pairs(experiment: Experiment) -> np.ndarray:
    """The table's pairs, in the order in which the user wrote them."""
    assert isinstance(experiment.environment, Mdp)
    place = {pair: i for i, pair in enumerate(experiment.environment.listing())}
    return np.argsort([place.get(pair, 0) for pair in experiment.table.pair_names], kind="stable")


class MdpTables:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.table, self.protocol = experiment, experiment.table, experiment.protocol
        self.model, self.optimum = model_of(self.table), optimum(self.table, self.protocol.discount)
        self.names = pd.DataFrame(self.table.pair_names, columns=["state", "action"])
        self.order = _listed_pairs(experiment)
        self.checks: dict[str, QCheck] = {}
        self.fixed_points: dict[tuple, list[np.ndarray]] = {}  # a sweep of step sizes shares them

    def batch_reader(self, entrant: Entrant) -> Callable[[Columns], None]:
        """A function to call on each batch of this agent's runs, before `tables`."""
        agent, rule = entrant.agent, entrant.agent.rule if isinstance(entrant.agent, Agent) else None
        if (key := (declared_limit(agent), type(rule), repr(rule))) not in self.fixed_points:
            self.fixed_points[key] = limit_values(
                self.model, agent, self.protocol.discount, self.experiment.keys.compiled
            )
        self.checks[entrant.name] = QCheck(self.experiment, agent, self.fixed_points[key])
        return self.checks[entrant.name].add

    def tables(self, entrant: Entrant, runs: Columns) -> dict[str, pd.DataFrame]:
        check = self.checks[entrant.name]
        tables = {"q_values": self.names.assign(**check.values()).iloc[self.order]} if check.q.count else {}
        if check.paths:
            times = self.protocol.path_times(self.model.pairs)
            curves = {name: values[:, self.order].T.ravel() for name, values in check.over_time().items()}
            names = self.names.iloc[self.order.repeat(len(times))]
            tables["q_curves"] = names.assign(t=times * len(self.order), **curves)
            tables["settling"] = pd.DataFrame([check.settling()])
            check.paths.clear()
        return tables

    def add_references(self, tables: Tables, shown: list[str]) -> None:
        set_references(tables, self.experiment, self._references(shown))
        if self.experiment.task.tables(self.experiment)["grid"]:
            tables.grid = self._grid([agent for agent in shown if self.checks[agent].q.count])

    def _references(self, agents: list[str]) -> Iterator[Reference]:
        """An agent's limit is the policy that it follows once its values have reached their fixed point."""
        protocol, random = self.protocol, self.model.uniform()
        if protocol.episodic:
            metric, earned = "return", partial(total_reward, self.model, protocol.cut_off)
        else:
            metric, earned = "reward", partial(reward_per_step, self.model, protocol.length, protocol.cut_off)
        yield Reference("optimal_value", float(self.table.start @ self.optimum.v), "greedy_value")
        yield Reference("random_value", self._value(random), "greedy_value")
        yield Reference(f"best_{metric}", earned(None), metric)
        yield Reference(f"random_{metric}", earned(random), metric)
        for agent in agents:
            if (policy := self.checks[agent].limit_policy()) is not None:
                yield Reference("limit_value", self._value(policy), agent=agent)
                if protocol.episodic:
                    yield Reference("limit_return", earned(policy), "final_return", agent)

    def _grid(self, agents: list[str]) -> pd.DataFrame:
        """The rows with no agent are Q*'s. An agent's are those of its mean Q-values over runs."""
        assert isinstance(self.experiment.environment, Mdp)
        values = {"": self.optimum.q} | {agent: self.checks[agent].q.mean for agent in agents}
        return grid_table(self.experiment.environment, self.table, values)

    def _value(self, policy: np.ndarray) -> float:
        try:
            return start_values(self.model, policy[None], self.protocol.discount)[0][0]
        except np.linalg.LinAlgError:  # undiscounted, and the policy all but never ends
            return np.nan
