"""The temporal-difference loop, over steps or episodes."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.learner import Step
from rltestbed.simulation.job import PATH_RUNS, Job
from rltestbed.core.random import Random
from rltestbed.environments.table import END, Table
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import greedy_values
from rltestbed.simulation.batch import Columns, Simulation, accumulate
from rltestbed.simulation.records import STREAMS, layout, pack

REWARD, OPTIMAL, Q_ERROR, GAIN, FIRST_OPTIMAL = range(5)
UNDRAWN = -1

OUTCOME = layout([("cumulative", float), ("to", np.int64), ("reward", float), ("noise", float)])
PAIR = layout([("first", np.int64), ("count", np.int64), ("optimal_q", float), ("is_optimal", float)])



def draw(outcomes: np.ndarray, first: int, count: int, rng: Random) -> Any:
    """One of `count` outcomes, by bisecting their cumulative chances."""
    if count > 1:
        u = rng.random()
        while count > 1:
            half = count >> 1
            first += half * (outcomes[first + half - 1].cumulative <= u)
            count -= half
    return outcomes[first]


def learn(
    done: int,
    until: int,
    times: np.ndarray,
    point: int,
    sums: np.ndarray,
    opening: bool,
    runs: np.ndarray,
    states: np.ndarray,
    agent: Agent,
    task: Any,
    pairs: np.ndarray,
    outcomes: np.ndarray,
) -> int:
    """A tick is a step, or in an `episodic` task an episode. The first outcomes are the starts."""
    for t in range(done + 1, until + 1):
        recording = t == times[point]
        for i in range(len(runs)):
            run, rng = runs[i], runs[i].streams.agent
            s, action, clock = run.state, run.action, run.clock
            gain = hits = first_hit = length = 0.0
            while True:
                if clock == 0:
                    s = draw(outcomes, 0, task.starts, run.streams.world).to
                state = states[i, s]
                if not agent.learner.draws_next_action or action == UNDRAWN:
                    action = agent.choose(state, rng)
                agent.take(state, action)
                pair = pairs[s, action]
                outcome = draw(outcomes, pair.first, pair.count, run.streams.world)
                reward, ended = outcome.reward, outcome.to == END
                if outcome.noise:
                    reward += outcome.noise * run.streams.rewards.normal()
                next_state, next_action = states[i, max(outcome.to, 0)], UNDRAWN
                if agent.learner.draws_next_action and not ended:
                    next_action = agent.choose(next_state, rng)
                error = state.q[action] - pair.optimal_q
                step = Step(state, action, reward, ended, next_state, next_action, task.discount)
                agent.learner.update(step, agent.rule, agent.estimator, rng)
                state.rerank(action)
                agent.rule.after_update(state, action, reward)

                run.squared_error += (state.q[action] - pair.optimal_q) ** 2 - error**2
                run.last_state, run.last_action = s, action
                first_hit = pair.is_optimal if length == 0 else first_hit
                gain, hits, length = gain + reward, hits + pair.is_optimal, length + 1
                s, action, clock = outcome.to, next_action, clock + 1
                if ended or clock == task.cut_off:
                    run.cut_offs += not ended
                    action, clock = UNDRAWN, 0
                if clock == 0 or not task.episodic:
                    break
            run.state, run.action, run.clock = s, action, clock
            run.total_reward += gain
            run.total_optimal += hits
            run.steps += length
            if task.episodic:
                run.total_first_optimal += first_hit
            if recording:
                run.now[REWARD], run.now[OPTIMAL] = gain / length, hits / length
                run.now[Q_ERROR] = math.sqrt(max(run.squared_error, 0.0) * task.per_pair)
                if task.episodic:
                    run.now[GAIN], run.now[FIRST_OPTIMAL] = gain, first_hit
                else:
                    run.now[GAIN] = run.total_reward / t
        if recording:
            accumulate(sums[point], runs, opening)
            point += 1
    return point


@lru_cache(maxsize=4)
def _lay_out(table: Table, discount: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table as records: which slots of a states × actions grid are pairs, the pairs, and the outcomes."""
    best, starts = optimum(table, discount), np.flatnonzero(table.start)
    offered = np.arange(table.action_counts.max()) < table.action_counts[:, None]
    pairs, outcomes = np.zeros(offered.shape, PAIR), np.zeros(len(starts) + len(table.to), OUTCOME)
    pairs["first"][offered], pairs["count"][offered] = len(starts) + table.first_outcome[:-1], np.diff(table.first_outcome)
    pairs["optimal_q"][offered], pairs["is_optimal"][offered] = best.q, best.is_optimal
    running = np.concatenate([[0], np.cumsum(table.probability)])
    within_pair = running[1:] - running[table.first_outcome[table.pair_of_outcome]]
    outcomes["cumulative"] = np.concatenate([np.cumsum(table.start[starts]), within_pair])
    outcomes["to"] = np.concatenate([starts, table.to])
    outcomes["reward"][len(starts) :], outcomes["noise"][len(starts) :] = table.reward, table.noise
    return offered, pairs, outcomes


class TdSimulation(Simulation):
    loop = learn

    def __init__(self, job: Job, table: Table) -> None:
        protocol, self.table = job.setup.protocol, table
        episodic, self.discount = protocol.episodic, protocol.discount
        self.curve_names = ["reward", "optimal_action", "q_error"]
        self.curve_names += ["return", "optimal_first_action"] if episodic else ["mean_reward"]
        self.most_work_per_tick = int(table.action_counts.max()) * (protocol.cut_off if episodic else 1)
        super().__init__(job, table.action_counts)
        self.optimal_q = optimum(table, self.discount).q
        offered, pairs, outcomes = _lay_out(table, self.discount)
        self.slots = np.nonzero(offered)
        fields = [("discount", float), ("per_pair", float), ("cut_off", np.int64), ("starts", np.int64)]
        values = self.discount, 1 / len(table.actions), protocol.cut_off, np.count_nonzero(table.start)
        task = np.array([values], layout(fields, constants={"episodic": episodic}))[0]
        self.settings = pack(job.setup.agent), task, pairs, outcomes
        counts = "state", "action", "clock", "cut_offs", "last_state", "last_action"
        numbers = "squared_error", "total_reward", "total_optimal", "total_first_optimal", "steps"
        self.run_layout = layout(
            [("streams", STREAMS), *((name, np.int64) for name in counts), *((name, float) for name in numbers)]
            + [("now", float, (len(self.curve_names),))]
        )
        self.path_times = protocol.path_times(len(table.actions))

    def start(self) -> None:
        self.runs["action"] = UNDRAWN
        self.runs["squared_error"] = np.square(self.agent.estimator.initial_value - self.optimal_q).sum()
        self.q_halfway, self.path = self._by_pair("q"), []

    def pauses(self) -> list[int]:
        return [self.protocol.horizon // 2, *(self.path_times if self.first < PATH_RUNS else [])]

    def pause(self, t: int) -> None:
        if t == self.protocol.horizon // 2:
            self.q_halfway = self._by_pair("q")
        if self.first < PATH_RUNS and t in self.path_times:
            self.path.append(self._by_pair("q")[: PATH_RUNS - self.first])

    def trace(self) -> Columns:
        pair = self.table.first_pair[self.runs["last_state"]] + self.runs["last_action"]
        reward = self.runs["now"][:, GAIN if self.protocol.episodic else REWARD]
        return {"action": pair, "reward": reward, "q": self._by_pair("q")}

    def measure(self) -> Columns:
        runs, before, q = self.runs, self.before_final, self._by_pair("q")
        metrics = {"q_error": np.sqrt(np.square(q - self.optimal_q).mean(axis=1))}
        for metric, total in ("reward", "total_reward"), ("optimal_action", "total_optimal"):
            metrics[metric] = runs[total] / runs["steps"]
            metrics[f"final_{metric}"] = (runs[total] - before[total]) / (runs["steps"] - before["steps"])
        metrics["greedy_value"], ends = greedy_values(model_of(self.table), q, self.discount)
        if self.protocol.episodic:
            episodes = self.protocol.horizon
            gained = runs["total_reward"] - before["total_reward"]
            metrics["return"] = runs["total_reward"] / episodes
            metrics["final_return"] = gained / (episodes - self.protocol.final_start)
            metrics["optimal_first_action"], metrics["greedy_ends"] = runs["total_first_optimal"] / episodes, ends
        columns = self.flag_overflow(metrics) | {"steps": runs["steps"].astype(int), "cut_offs": runs["cut_offs"]}
        columns |= {"q": q, "q_halfway": self.q_halfway, "visits": self._by_pair("n")}
        return columns | ({"q_path": np.stack(self.path, axis=1)} if self.path else {})

    def _by_pair(self, field: str) -> np.ndarray:
        return np.ascontiguousarray(self.states[field][:, *self.slots])
