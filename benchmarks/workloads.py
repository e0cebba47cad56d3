"""The work that every contender does, in the words of a config."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

RULES = {"uniform": {}, "epsilon_greedy": {"epsilon": 0.1}, "softmax": {"temperature": 0.5}, "ucb": {"c": 2.0}}
CLIFF = {"kind": "gridworld", "map": ["." * 12] * 3 + ["S" + "C" * 10 + "G"]}
RARE = {"kind": "bernoulli_bandit", "means": [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01]}
DISCOUNT = 0.9


class Workload(NamedTuple):
    problem: str
    environment: dict
    agent: dict
    runs: int
    steps: int

    @property
    def name(self) -> str:
        shape = "one long run" if self.runs == 1 else f"{self.runs:,} runs"
        return ", ".join([self.problem, *filter(None, [self.agent.get("learner"), self.agent["explore"]]), shape])

    def experiment(self) -> dict:
        mdp = {"discount": DISCOUNT, "max_episode_steps": self.steps} if "learner" in self.agent else {}
        work = {"environment": self.environment, "agents": {"agent": self.agent}, "steps": self.steps}
        return work | mdp | {"runs_per_seed": self.runs}


def random_mdp(states: int, actions: int) -> dict:
    """Each action leads to one of three random states."""
    rng = np.random.default_rng(states)

    def outcomes() -> list[dict]:
        chances, targets, rewards = (rng.dirichlet(np.ones(3)), rng.integers(states, size=3), rng.normal(size=3))
        rows = zip(targets.tolist(), chances.tolist(), rewards.tolist(), strict=True)
        return [{"to": to, "probability": chance, "reward": reward} for to, chance, reward in rows]

    return {
        "kind": "mdp",
        "start": 0,
        "transitions": {s: {a: outcomes() for a in range(actions)} for s in range(states)},
    }


def with_baselines() -> Iterator[Workload]:
    for arms, runs, steps, long in ((2, 2000, 1000, 2_000_000), (10, 2000, 1000, 1_000_000), (1000, 50, 3000, 100_000)):
        for rule, settings in (RULES | {"thompson": {}}).items():
            for shape in (runs, steps), (1, long):
                yield Workload(
                    f"{arms:,} arms", {"kind": "gaussian_bandit", "arms": arms}, {"explore": rule} | settings, *shape
                )
    tracker = {"explore": "epsilon_greedy", "epsilon": 0.1, "step_size": 0.1}
    yield Workload("10 drifting arms", {"kind": "gaussian_bandit", "drift": 0.01}, tracker, 2000, 1000)
    yield Workload("10 Bernoulli arms", RARE, tracker, 2000, 1000)
    problems = ("2 states", random_mdp(2, 2), 2000, 1000), ("cliff", CLIFF, 500, 4000)
    for problem, environment, runs, steps in *problems, ("10,000 states", random_mdp(10_000, 4), 50, 40_000):
        for rule, settings in RULES.items():
            for learner in "sarsa", "q_learning":
                agent = {"learner": learner, "explore": rule, "step_size": 0.1} | settings
                yield Workload(problem, environment, agent, runs, steps)
                yield Workload(problem, environment, agent, 1, 2_000_000)


def without_baselines() -> Iterator[Workload]:
    """The other rules, learners and kinds of environment."""
    for arms, runs in (2, 1000), (10, 500), (1000, 10):
        rare = {"kind": "bernoulli_bandit", "means": np.linspace(0.01, 0.1, arms).tolist()}
        for agent in ({"explore": "gradient", "step_size": 0.1}, {"explore": "kl_ucb"}, {"explore": "beta_thompson"}):
            yield Workload(f"{arms:,} Bernoulli arms", rare, agent, runs, 2000)
    problems = {
        "RiverSwim": {"kind": "river_swim"},
        "DeepSea": {"kind": "deep_sea"},
        "Taxi": {"kind": "gymnasium", "id": "Taxi-v4"},
    }
    for problem, environment in problems.items():
        for learner in "expected_sarsa", "double_q_learning":
            agent = {"learner": learner, "explore": "epsilon_greedy", "epsilon": 0.1, "step_size": 0.1}
            yield Workload(problem, environment, agent, 100, 20_000)


class Arrays(NamedTuple):
    """An MDP for the baselines: states × actions × outcomes. An ending leads back to the one start state."""

    cumulative: np.ndarray
    to: np.ndarray
    reward: np.ndarray
    carry: np.ndarray  # the discount, or 0 after an ending
    optimal_q: np.ndarray
    is_optimal: np.ndarray
    start: int


def arrays_of(table, optimum) -> Arrays:
    shape, start = (len(table.states), table.action_counts[0], -1), int(table.start.argmax())
    to = table.to.reshape(shape)
    rest = table.reward.reshape(shape), np.where(to < 0, 0, DISCOUNT), optimum.q.reshape(shape[:2])
    cumulative = table.probability.reshape(shape).cumsum(axis=2)
    return Arrays(cumulative, np.where(to < 0, start, to), *rest, optimum.is_optimal.reshape(shape[:2]), start)
