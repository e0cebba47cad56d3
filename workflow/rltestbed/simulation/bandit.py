"""The bandit loop."""

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.core.choice import largest
from rltestbed.environments.environment import Bandit
from rltestbed.simulation.batch import Columns, Simulation, accumulate
from rltestbed.simulation.job import Job
from rltestbed.simulation.records import STREAMS, layout, pack

REWARD, OPTIMAL, REGRET = range(3)


def play(
    done: int,
    until: int,
    times: np.ndarray,
    point: int,
    sums: np.ndarray,
    opening: bool,
    runs: np.ndarray,
    states: np.ndarray,
    agent: Agent,
    bandit: Bandit,
    drift: float | None,
) -> int:
    for t in range(done + 1, until + 1):
        for i in range(len(runs)):  # all choose first, so that no run's update waits for another's choice
            runs[i].arm = agent.choose(states[i, 0], runs[i].streams.agent)
        for i in range(len(runs)):
            run, state, arm = runs[i], states[i, 0], runs[i].arm
            agent.take(state, arm)
            mean = run.means[arm]
            reward = bandit.reward(mean, run.streams.rewards)
            agent.estimator.update(state.q, state.updates, state.tally, arm, reward)
            state.note_change(arm)
            agent.rule.after_update(state, arm, reward)

            run.now[REWARD] = reward
            run.now[OPTIMAL] = mean == run.best
            run.now[REGRET] += run.best - mean
            run.total_reward += reward
            run.total_optimal += mean == run.best
            if drift is not None:
                run.streams.world.normals(state.score)
                for a in range(state.k):
                    run.means[a] += drift * state.score[a]
                run.best = largest(run.means)
        if t == times[point]:
            accumulate(sums[point], runs, opening)
            point += 1
    return point


class BanditSimulation(Simulation):
    loop = play

    def __init__(self, job: Job, bandit: Bandit) -> None:
        self.curve_names = ["reward", "optimal_action", "regret"]
        self.walks = {walk.first: walk for walk in bandit.walks()}
        self.most_work_per_tick = arms = len(self.walks[1].centers)
        super().__init__(job, np.array([arms]))
        self.problems = np.random.Generator(np.random.PCG64([job.seed, 1]))
        self.settings = pack(job.setup.agent), pack(bandit), self.walks[1].drift or None
        numbers = [(name, float) for name in ("best", "total_reward", "total_optimal")]
        self.run_layout = layout(
            [("streams", STREAMS), ("arm", np.uint32), *numbers, ("now", float, (3,)), ("means", float, (arms,))]
        )
        warmup = job.setup.agent.warmup_pulls * arms
        self.end_of_warmup = warmup if bandit.stationary() and warmup < self.protocol.horizon else 0

    def start(self) -> None:
        self._begin_walk(1)

    def pauses(self) -> list[int]:
        return [self.end_of_warmup, *(first - 1 for first in self.walks)]

    def pause(self, t: int) -> None:
        if t == self.end_of_warmup:
            self.misled = ~self._prefers_best_arm()
        if t + 1 in self.walks:
            self._begin_walk(t + 1)

    def trace(self) -> Columns:
        runs = self.runs
        return {
            "action": runs["arm"],
            "reward": runs["now"][:, REWARD],
            "q": self.states["q"][:, 0],
            "means": runs["means"],
        }

    def measure(self) -> Columns:
        runs, steps = self.runs, self.protocol.horizon
        metrics = {"regret": runs["now"][:, REGRET]}
        for metric, total in ("reward", "total_reward"), ("optimal_action", "total_optimal"):
            metrics[metric] = runs[total] / steps
            metrics[f"final_{metric}"] = (runs[total] - self.before_final[total]) / (steps - self.protocol.final_start)
        columns = self.flag_overflow(metrics)
        if self.end_of_warmup:
            returned = (self._is_best() & (self.states["n"][:, 0] > self.agent.warmup_pulls)).any(axis=1)
            recovered = self.misled & self._prefers_best_arm()
            columns |= {"misled": self.misled, "recovered": recovered, "abandoned": ~returned}
        return columns

    def _begin_walk(self, t: int) -> None:
        walk, means = self.walks[t], self.runs["means"]
        means[:] = walk.centers
        if walk.spread:
            means += walk.spread * self.problems.standard_normal(means.shape)
        self.runs["best"] = means.max(axis=1)

    def _is_best(self) -> np.ndarray:
        return self.runs["means"] == self.runs["best"][:, None]

    def _prefers_best_arm(self) -> np.ndarray:
        q = self.states["q"][:, 0]
        return (self._is_best() & (q == q.max(axis=1, keepdims=True))).any(axis=1)
