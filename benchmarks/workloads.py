"""The work that every contender does, in the words of a config."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

RULES: dict[str, dict] = {
    "uniform": {},
    "epsilon_greedy": {"epsilon": 0.1},
    "softmax": {"temperature": 0.5},
    "ucb": {"c": 2.0},
}
EPSILON_GREEDY = {"explore": "epsilon_greedy", "epsilon": 0.1}
STEP_SIZE = {"step_size": 0.1}
CLIFF = {"kind": "gridworld", "map": ["." * 12] * 3 + ["S" + "C" * 10 + "G"]}
MAZE_MAP = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
MAZE = {"kind": "gridworld", "map": MAZE_MAP, "step_reward": 0, "goal_reward": 1}
OSBAND = {"kind": "river_swim", "version": "osband"}
RARE = {"kind": "bernoulli_bandit", "means": [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01]}


class Workload(NamedTuple):
    problem: str
    environment: dict
    agent: dict
    runs: int
    steps: int
    discount: float = 0.9
    horizon: int = 0
    plugins: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        parts = [self.agent[key] for key in ("algorithm", "learner", "explore") if key in self.agent]
        parts += [f"{self.agent['planning_steps']} planning steps"] if "planning_steps" in self.agent else []
        return ", ".join([self.problem, *parts, "one long run" if self.runs == 1 else f"{self.runs:,} runs"])

    def experiment(self) -> dict:
        work = {"environment": self.environment, "agents": {"agent": self.agent}, "runs_per_seed": self.runs}
        if self.horizon:
            return work | {"horizon": self.horizon, "episodes": self.steps // self.horizon}
        mdp = {"discount": self.discount, "max_episode_steps": self.steps} if "learner" in self.agent else {}
        return work | mdp | {"steps": self.steps}


def open_grid(rows: int, columns: int) -> dict:
    inner = ["." * columns] * (rows - 2)
    return {"kind": "gridworld", "map": ["S".ljust(columns, "."), *inner, "G".rjust(columns, ".")]}


def random_mdp(states: int, actions: int) -> dict:
    """Each action leads to one of three random states. It is written out, so that every commit can read it."""
    rng = np.random.default_rng(states)

    def outcomes() -> list[dict]:
        chances, targets, rewards = (rng.dirichlet(np.ones(3)), rng.integers(states, size=3), rng.normal(size=3))
        rows = zip(targets.tolist(), chances.tolist(), rewards.tolist(), strict=True)
        return [{"to": to, "probability": chance, "reward": reward} for to, chance, reward in rows]

    transitions = {s: {a: outcomes() for a in range(actions)} for s in range(states)}
    return {"kind": "mdp", "start": 0, "transitions": transitions}


def one_step_agents() -> Iterator[Workload]:
    for arms, runs, steps, long in (2, 2000, 1000, 2_000_000), (10, 2000, 1000, 1_000_000), (1000, 50, 3000, 100_000):
        bandit = {"kind": "gaussian_bandit", "arms": arms}
        for rule, settings in dict(RULES, thompson={}).items():
            for shape in (runs, steps), (1, long):
                yield Workload(f"{arms:,} arms", bandit, {"explore": rule} | settings, *shape)
    tracker = EPSILON_GREEDY | STEP_SIZE
    yield Workload("10 drifting arms", {"kind": "gaussian_bandit", "drift": 0.01}, tracker, 2000, 1000)
    yield Workload("10 Bernoulli arms", RARE, tracker, 2000, 1000)
    for problem, environment, runs, steps in (
        ("2 states", random_mdp(2, 2), 2000, 1000),
        ("Cliff", CLIFF, 500, 4000),
        ("1,000 states", random_mdp(1000, 4), 50, 40_000),
    ):
        for rule, settings in RULES.items():
            for learner in "sarsa", "q_learning":
                agent = {"learner": learner, "explore": rule} | STEP_SIZE | settings
                for shape in (runs, steps), (1, 2_000_000):
                    yield Workload(problem, environment, agent, *shape)


def users_rules() -> Iterator[Workload]:
    """The example plug-in, and then UCB, the built-in that is most like it."""
    plugin = str(Path(__file__).resolve().parents[1] / "examples" / "count_bonus.py")
    rules = {"explore": "count_bonus", "beta": 1.0}, {"explore": "ucb"} | RULES["ucb"]
    for rule in rules:
        yield Workload("10 arms", {"kind": "gaussian_bandit"}, rule, 2000, 1000, plugins=(plugin,))
    for rule in rules:
        yield Workload("Cliff", CLIFF, {"learner": "q_learning"} | STEP_SIZE | rule, 500, 4000, plugins=(plugin,))


def short_runs_on_many_states(states: int) -> Iterator[Workload]:
    environment, agent = random_mdp(states, 4), {"learner": "q_learning"} | EPSILON_GREEDY | STEP_SIZE
    for steps in 1000, 40_000:
        yield Workload(f"{states:,} states, {steps:,} steps", environment, agent, 50, steps)


def planning_agents() -> Iterator[Workload]:
    """The learners run for a number of steps, not of episodes, so that no run of a baseline waits for another."""
    yield Workload("Osband's RiverSwim", OSBAND, {"algorithm": "psrl"}, 500, 10_000, 1.0, 20)
    for problem, grid, steps in ("Dyna maze", MAZE, 5000), ("500 states", open_grid(20, 25), 20_000):
        for learner in {"learner": "dyna_q", "planning_steps": 5}, {"learner": "sarsa_lambda", "lambda": 0.9}:
            yield Workload(problem, grid, learner | EPSILON_GREEDY | STEP_SIZE, 500, steps, 0.95)
    yield Workload(
        "Dyna maze", MAZE, {"learner": "dyna_q", "planning_steps": 50} | EPSILON_GREEDY | STEP_SIZE, 500, 2000, 0.95
    )


UCBVI = Workload("Osband's RiverSwim", OSBAND, {"algorithm": "ucbvi"}, 500, 10_000, 1.0, 20)
