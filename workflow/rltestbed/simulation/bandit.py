"""The bandit loop."""

from typing import Any, ClassVar

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.core.choice import SHORT, largest
from rltestbed.core.instructions import unsigned
from rltestbed.environments.environment import Bandit
from rltestbed.simulation.batch import Columns, Simulation, flag_overflow
from rltestbed.simulation.curves import accumulate
from rltestbed.simulation.job import Job
from rltestbed.simulation.lanes import Lanes, count
from rltestbed.simulation.records import copies, layout, pack, record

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
    arms: np.ndarray,
    agent: Agent,
    bandit: Bandit,
    task: Any,
) -> int:
    """Each pass over the runs has one job, so that a job that cannot be vectorised holds back no other."""
    everyone = range(count(runs))
    for t in range(done + 1, until + 1):
        for i in everyone:
            agent.rule.before_choice(states[i], runs[i].agent_rng)
        for i in everyone:
            states[i].t = t  # as it is already. Seeing that, the compiler works out ln t or ε once for all runs
            runs[i].arm = agent.choose(states[i], runs[i].agent_rng)
            runs[i].mean = arms[i].means[unsigned(runs[i].arm)]
        for i in everyone:
            runs[i].now[REWARD] = bandit.reward(runs[i].mean, runs[i].reward_rng)
        for i in everyone:
            states[i].t = t
            update(runs[i], states[i], agent, task)
        for i in everyone:
            keep_score(runs[i])
        if task.drifts:
            for i in everyone:
                runs[i].world_rng.normals(states[i].score)
            for i in everyone:
                for a in range(states[i].k):
                    arms[i].means[a] += task.drift * states[i].score[a]
                runs[i].best = largest(arms[i].means)
        if t == times[point]:
            accumulate(sums[point], runs, opening)
            point += 1
    return point


def update(run: Any, state: Any, agent: Agent, task: Any) -> None:
    arm, reward = unsigned(run.arm), run.now[REWARD]
    if task.needs_estimates:
        agent.take(state, arm)
        agent.estimator.update(state.q, state.n, state.tally, arm, reward)
        state.note_change(arm)
    else:
        state.t += 1
    agent.rule.after_update(state, arm, reward)


def keep_score(run: Any) -> None:
    run.now[OPTIMAL] = run.mean == run.best
    run.now[REGRET] += run.best - run.mean
    run.total_reward += run.now[REWARD]
    run.total_optimal += run.now[OPTIMAL]


class BanditSimulation(Simulation):
    loop = play
    run_fields: ClassVar = [("arm", np.int64)]
    run_fields += [(name, float) for name in ("mean", "best", "total_reward", "total_optimal")]

    def __init__(self, job: Job, bandit: Bandit) -> None:
        agent, protocol = job.setup.agent, job.setup.protocol
        self.curve_names = ["reward", "optimal_action", "regret"]
        self.walks = {walk.first: walk for walk in bandit.walks()}
        self.most_work_per_tick = arms = len(self.walks[1].centers)
        super().__init__(job, np.array([arms]), suits_lanes=agent.vectorises and arms <= SHORT)
        self.problems = np.random.Generator(np.random.PCG64([job.seed, 1]))
        self.blank_arms = np.zeros(1, layout([("means", float, (arms,))]))
        needs_estimates = (
            agent.rule.reads_estimates or agent.has_users_rule or agent.warms_up or protocol.record_runs > 0
        )
        drift = self.walks[1].drift
        task = record({"drift": drift}, {"drifts": drift > 0, "needs_estimates": needs_estimates})
        self.shared = pack(agent), pack(bandit), task
        warmup = agent.warmup_pulls * arms
        self.end_of_warmup = warmup if bandit.stationary() and warmup < protocol.length else 0

    def start(self) -> None:
        one_each = Lanes.filled if self.in_lanes else copies
        self.states, self.arms = one_each(self.template, len(self.runs)), one_each(self.blank_arms, len(self.runs))
        self.settings = self.arms, *self.shared
        self._begin_walk(1)

    def pauses(self) -> list[int]:
        return [self.end_of_warmup, *(first - 1 for first in self.walks)]

    def pause(self, t: int) -> None:
        if t == self.end_of_warmup:
            self.misled = ~self._prefers_best_arm()
        if t + 1 in self.walks:
            self._begin_walk(t + 1)

    def trace(self) -> Columns:
        action, reward = self.runs["arm"].astype(np.uint32), self.runs["now"][:, REWARD]
        return {"action": action, "reward": reward, "q": self.states["q"], "means": self.arms["means"]}

    def measure(self) -> Columns:
        runs, steps = self.runs, self.protocol.length
        metrics = {"regret": runs["now"][:, REGRET]}
        for metric, total in ("reward", "total_reward"), ("optimal_action", "total_optimal"):
            metrics[metric] = runs[total] / steps
            metrics[f"final_{metric}"] = (runs[total] - self.before_final[total]) / (steps - self.protocol.final_start)
        columns = flag_overflow(metrics, (~np.isfinite(self.states["q"]) | np.isnan(self.states["score"])).any(axis=1))
        if self.end_of_warmup:
            returned = (self._is_best() & (self.states["n"] > self.agent.warmup_pulls)).any(axis=1)
            recovered = self.misled & self._prefers_best_arm()
            columns |= {"misled": self.misled, "recovered": recovered, "abandoned": ~returned}
        return columns

    def _begin_walk(self, t: int) -> None:
        walk, means = self.walks[t], self.arms["means"]
        means[:] = walk.centers
        if walk.spread:
            means += walk.spread * self.problems.standard_normal(means.shape)
        self.runs["best"][:] = means.max(axis=1)

    def _is_best(self) -> np.ndarray:
        return self.arms["means"] == self.runs["best"][:, None]

    def _prefers_best_arm(self) -> np.ndarray:
        q = self.states["q"]
        return (self._is_best() & (q == q.max(axis=1, keepdims=True))).any(axis=1)
