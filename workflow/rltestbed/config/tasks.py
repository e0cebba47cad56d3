"""The kinds of task. Each says how it is run, what is measured on it, and which references and tables it has."""

from typing import TYPE_CHECKING

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.algorithm import Algorithm
from rltestbed.config.keys import ExperimentKeys
from rltestbed.core.errors import StudyError, under
from rltestbed.core.limits import check_limit
from rltestbed.environments.environment import Bandit, Environment, Mdp
from rltestbed.environments.stages import reached
from rltestbed.simulation.protocol import Protocol

if TYPE_CHECKING:
    from rltestbed.config.experiment import Experiment

CHOICES = "reward", "final_reward", "optimal_action", "final_optimal_action"
ESTIMATES = "q_error", "mean_q_error", "greedy_value"


class Task:
    metrics: tuple[str, ...]  # the first ranks the agents by default
    curves: tuple[str, ...]
    references: tuple[str, ...]  # those of the problem, rather than of an agent
    counts: tuple[str, ...] = ()  # further columns of the table of runs

    def protocol(self, keys: ExperimentKeys, runs: int) -> Protocol:
        """Refuses the keys that do not suit the task."""
        raise NotImplementedError

    def tables(self, case: "Experiment") -> dict[str, bool]:
        """The tables of this kind of task, and whether this experiment has each."""
        raise NotImplementedError

    def estimates(self, case: "Experiment") -> int:
        """How many values an agent has to learn."""
        return case.environment.estimates()

    def check_size(self, case: "Experiment") -> None:
        """Refuse an experiment that is too large."""

    def has_regret(self, case: "Experiment") -> bool:
        return True

    def checks(self, agent: Algorithm) -> bool:
        """Whether this agent gets a row in `checks.csv`."""
        return agent.is_checked()


class BanditTask(Task):
    metrics = *CHOICES, "regret"
    curves = "reward", "optimal_action", "regret"
    references = "best_reward", "best_final_reward", "random_reward", "lai_robbins_rate"

    def __init__(self, bandit: Bandit) -> None:
        self.bandit = bandit

    def protocol(self, keys: ExperimentKeys, runs: int) -> Protocol:
        for key in "episodes", "horizon", "discount", "max_episode_steps", "tolerance":
            if getattr(keys, key) is not None:
                raise StudyError("applies to MDPs only, and this is a bandit", key)
        if keys.steps is None:
            raise StudyError("'steps' is required")
        with under("environment"):
            self.bandit.check_length(keys.steps)
        return _protocol(keys, runs, cut_off=0)

    def tables(self, case: "Experiment") -> dict[str, bool]:
        agents = [entrant.agent for entrant in case.entrants if isinstance(entrant.agent, Agent)]
        warm_ups = [agent.warmup_pulls * self.bandit.estimates() for agent in agents]
        return {
            "pulls": True,
            "weights": any(map(self.shows_weights, agents)),
            "first_impressions": self.bandit.stationary() and any(0 < n < case.protocol.length for n in warm_ups),
        }

    def checks(self, agent: Algorithm) -> bool:
        return False  # the tests are of learning in MDPs

    def shows_weights(self, agent: Agent) -> bool:
        """Whether it matters how this agent's estimates weigh old rewards against new ones."""
        by_pull = agent.rule.takes_estimator and agent.rule.reads_estimates and agent.estimator.step_size.per == "visit"
        return by_pull and not self.bandit.stationary()


class StepsTask(Task):
    """An MDP, for a number of steps."""

    metrics: tuple[str, ...] = *CHOICES, "regret", *ESTIMATES
    curves: tuple[str, ...] = "mean_reward", "optimal_action", "q_error", "reward", "regret"
    references = "optimal_value", "random_value", "best_reward", "random_reward"
    counts = "steps", "cut_offs"

    def __init__(self, mdp: Mdp) -> None:
        self.mdp = mdp

    def protocol(self, keys: ExperimentKeys, runs: int) -> Protocol:
        if keys.discount is None:
            raise StudyError("'discount' is required on an MDP")
        return _protocol(keys, runs, cut_off=keys.max_episode_steps or self.mdp.episode_limit())

    def tables(self, case: "Experiment") -> dict[str, bool]:
        follows_q = bool(case.protocol.path_times(self.estimates(case)))
        return {"q_values": True, "q_curves": follows_q, "settling": follows_q, "grid": self.mdp.picture() is not None}

    def estimates(self, case: "Experiment") -> int:
        return len(case.table.actions)

    def check_size(self, case: "Experiment") -> None:
        check_limit("final Q-values in one job (runs × pairs)", case.protocol.runs * self.estimates(case))

    def has_regret(self, case: "Experiment") -> bool:
        return bool(np.isfinite(self.best_totals(case, np.array([case.protocol.length]))[0]))

    def best_totals(self, case: "Experiment", times: np.ndarray) -> np.ndarray:
        """The best expected total reward of a run up to each of these times. NaN where it is not known."""
        from rltestbed.exact.horizon import best_totals  # planning seldom needs SciPy
        from rltestbed.exact.model import model_of

        return best_totals(model_of(case.table), times, case.protocol.cut_off)


class EpisodesTask(StepsTask):
    """An MDP, for a number of episodes."""

    metrics: tuple[str, ...] = (
        "return",
        "final_return",
        *CHOICES,
        "optimal_first_action",
        "episode_length",
        "regret",
        *ESTIMATES,
        "greedy_ends",
    )
    curves = "return", "optimal_first_action", "q_error", "optimal_action", "reward", "episode_length", "regret"
    references = "optimal_value", "random_value", "best_return", "random_return"

    def best_totals(self, case: "Experiment", times: np.ndarray) -> np.ndarray:
        from rltestbed.exact.horizon import total_reward
        from rltestbed.exact.model import model_of

        return times * total_reward(model_of(case.table), case.protocol.cut_off)


class HorizonTask(EpisodesTask):
    """Episodes that end after a known number of steps at the latest. So every policy ends, and regret is known."""

    metrics = tuple(metric for metric in EpisodesTask.metrics if metric != "greedy_ends")

    def protocol(self, keys: ExperimentKeys, runs: int) -> Protocol:
        if keys.max_episode_steps:
            raise StudyError("does not apply, as horizon ends each episode", "max_episode_steps")
        assert keys.horizon
        with under("horizon"):
            reached(self.mdp.table, keys.horizon)  # which refuses too many stages
        return _protocol(keys, runs, cut_off=keys.horizon)

    def tables(self, case: "Experiment") -> dict[str, bool]:
        return super().tables(case) | {"grid": False}  # a cell has another value at each stage

    def has_regret(self, case: "Experiment") -> bool:
        return True


def task_of(environment: Environment, keys: ExperimentKeys) -> Task:
    if isinstance(environment, Bandit):
        return BanditTask(environment)
    assert isinstance(environment, Mdp)
    if (keys.steps is None) == (keys.episodes is None):
        raise StudyError("give either steps or episodes")
    if keys.horizon and keys.steps:
        raise StudyError("goes with episodes, not with steps", "horizon")
    return (HorizonTask if keys.horizon else StepsTask if keys.steps else EpisodesTask)(environment)


def _protocol(keys: ExperimentKeys, runs: int, cut_off: int) -> Protocol:
    check_limit("steps or episodes", length := keys.steps or keys.episodes or 0)
    check_limit("runs for each seed", runs)
    return Protocol(
        length=length,
        episodic=keys.episodes is not None,
        discount=1.0 if keys.discount is None else keys.discount,
        cut_off=cut_off,
        runs=runs,
        final_fraction=keys.final_fraction,
        record_runs=min(keys.record_runs, runs),
        horizon=keys.horizon or 0,
    )
