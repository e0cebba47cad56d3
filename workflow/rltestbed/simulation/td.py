"""The temporal-difference loop, over steps or episodes."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from rltestbed.agents.learner import Step
from rltestbed.core.random import Random
from rltestbed.environments.table import END, Table
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import greedy_values
from rltestbed.simulation.batch import MOST_RUNS, Columns, Simulation, accumulate
from rltestbed.simulation.job import PATH_RUNS, Job
from rltestbed.simulation.records import STREAMS, layout, pack

REWARD, OPTIMAL, Q_ERROR, GAIN, FIRST_OPTIMAL = range(5)

OUTCOME = layout([("cumulative", float), ("to", np.uint32), ("ends", bool), ("reward", float), ("noise", float)])
PAIR = layout([("first", np.int64), ("count", np.int64), ("optimal_q", float), ("is_optimal", float)])


def draw(outcomes: np.ndarray, first: int, count: int, rng: Random) -> int:
    """One of `count` outcomes, by bisecting their cumulative chances."""
    if count > 1:
        u = rng.random()
        while count > 1:
            half = count >> 1
            first += half * (outcomes[np.uint64(first + half - 1)].cumulative <= u)
            count -= half
    return first


def act(run: Any, states: np.ndarray, agent: Any, task: Any, pairs: np.ndarray, outcomes: np.ndarray) -> None:
    """Choose an action, unless one is drawn already, and see what comes of it."""
    if run.clock == 0:
        run.state = outcomes[draw(outcomes, 0, task.starts, run.streams.world)].to
    if run.clock == 0 or not agent.learner.draws_next_action:
        run.action = agent.choose(states[run.state], run.streams.agent)
    pair = pairs[run.state, run.action]
    run.outcome = draw(outcomes, pair.first, pair.count, run.streams.world)


def look_ahead(run: Any, states: np.ndarray, agent: Any, outcomes: np.ndarray) -> None:
    """SARSA draws its next action before the update, but with the present one counted."""
    outcome = outcomes[run.outcome]
    agent.take(states[run.state], run.action)
    if not outcome.ends:
        run.next_action = agent.choose(states[outcome.to], run.streams.agent)


def update(run: Any, states: np.ndarray, agent: Any, task: Any, pairs: np.ndarray, outcomes: np.ndarray) -> None:
    """Learn from that step, count it, and move on."""
    rng, action, pair, outcome = (run.streams.agent, run.action, pairs[run.state, run.action], outcomes[run.outcome])
    state, next_state, next_action = states[run.state], states[outcome.to], run.next_action
    reward = outcome.reward + outcome.noise * run.streams.rewards.normal() if outcome.noise else outcome.reward
    error = state.q[action] - pair.optimal_q

    if not agent.learner.draws_next_action:
        agent.take(state, action)
    step = Step(state, action, reward, outcome.ends, next_state, next_action, task.discount)
    agent.learner.update(step, agent.rule, agent.estimator, rng)
    state.note_change(action)
    agent.rule.after_update(state, action, reward)

    run.squared_error += (state.q[action] - pair.optimal_q) ** 2 - error**2
    if task.episodic and run.clock > 0:
        run.gain, run.hits, run.length = run.gain + reward, run.hits + pair.is_optimal, run.length + 1
    else:
        run.gain, run.hits, run.length, run.first_hit = reward, pair.is_optimal, 1, pair.is_optimal
    cut_off = (run.clock + 1 == task.cut_off) & (not outcome.ends)
    run.cut_offs += cut_off
    run.state, run.action = outcome.to, next_action
    run.clock = 0 if outcome.ends | cut_off else run.clock + 1


def close_tick(run: Any, task: Any, t: int, recording: bool) -> None:
    length = run.length if task.episodic else 1.0
    run.total_reward += run.gain
    run.total_optimal += run.hits
    run.total_first_optimal += run.first_hit
    run.steps += length
    if recording:
        run.now[REWARD], run.now[OPTIMAL] = run.gain / length, run.hits / length
        run.now[Q_ERROR] = math.sqrt(max(run.squared_error, 0.0) * task.per_pair)
        run.now[GAIN] = run.gain if task.episodic else run.total_reward * (1 / t)
        if task.episodic:
            run.now[FIRST_OPTIMAL] = run.first_hit


def learn(
    done: int,
    until: int,
    times: np.ndarray,
    point: int,
    sums: np.ndarray,
    opening: bool,
    runs: np.ndarray,
    states: np.ndarray,
    agent: Any,
    task: Any,
    pairs: np.ndarray,
    outcomes: np.ndarray,
    queue: np.ndarray,
) -> int:
    """A tick is a step, or in an episodic task an episode. `queue` lists the runs whose tick is still going."""
    for t in range(done + 1, until + 1):
        recording, going = t == times[point], len(runs)
        for j in range(going * task.episodic):
            queue[j] = j
        while going:
            for j in range(going):
                i = queue[j] if task.episodic else np.uint64(j)
                act(runs[i], states[i], agent, task, pairs, outcomes)
            for j in range(going * agent.learner.draws_next_action):
                i = queue[j] if task.episodic else np.uint64(j)
                look_ahead(runs[i], states[i], agent, outcomes)
            were_going, going = going, 0
            for j in range(were_going):
                i = queue[j] if task.episodic else np.uint64(j)
                update(runs[i], states[i], agent, task, pairs, outcomes)
                if task.episodic and runs[i].clock > 0:
                    queue[going] = i
                    going += 1
                else:
                    close_tick(runs[i], task, t, recording)
        if recording:
            accumulate(sums[point], runs, opening)
            point += 1
    return point


@lru_cache(maxsize=4)
def _lay_out(table: Table, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """The table as records: a grid of pairs, and the outcomes after those of the start."""
    best, starts = optimum(table, discount), np.flatnonzero(table.start)
    offered = table.offered
    pairs, outcomes = np.zeros(offered.shape, PAIR), np.zeros(len(starts) + len(table.to), OUTCOME)
    pairs["first"][offered], pairs["count"][offered] = (
        len(starts) + table.first_outcome[:-1],
        np.diff(table.first_outcome),
    )
    pairs["optimal_q"][offered], pairs["is_optimal"][offered] = best.q, best.is_optimal
    running = np.concatenate([[0], np.cumsum(table.probability)])
    within_pair = running[1:] - running[table.first_outcome[table.pair_of_outcome]]
    outcomes["cumulative"] = np.concatenate([np.cumsum(table.start[starts]), within_pair])
    to = np.concatenate([starts, table.to])
    outcomes["to"], outcomes["ends"] = np.maximum(to, 0), to == END
    outcomes["reward"][len(starts) :], outcomes["noise"][len(starts) :] = table.reward, table.noise
    return pairs, outcomes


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
        pairs, outcomes = _lay_out(table, self.discount)
        fields: list[tuple] = [("discount", float), ("per_pair", float), ("cut_off", np.int64), ("starts", np.int64)]
        values = self.discount, 1 / len(table.actions), protocol.cut_off, np.count_nonzero(table.start)
        task = np.array([values], layout(fields, constants={"episodic": episodic}))[0]
        self.settings = pack(job.setup.agent), task, pairs, outcomes, np.zeros(MOST_RUNS, np.uint64)
        fields = [("streams", STREAMS), ("clock", np.int64), ("cut_offs", np.int64)]
        fields += [
            (name, np.uint32) for name in ("state", "action", "outcome", "next_action")
        ]  # unsigned indices need no wrapping
        fields += [(name, float) for name in ("gain", "hits", "first_hit", "length")]  # of the present tick
        fields += [(name, float) for name in ("total_reward", "total_optimal", "total_first_optimal", "steps")]
        self.run_layout = layout([*fields, ("squared_error", float), ("now", float, (len(self.curve_names),))])
        self.path_times = protocol.path_times(len(table.actions))

    def start(self) -> None:
        self.runs["squared_error"] = np.square(self.agent.estimator.initial_value - self.optimal_q).sum()
        self.q_halfway, self.path = self._by_pair("q"), list[np.ndarray]()

    def pauses(self) -> list[int]:
        return [self.protocol.horizon // 2, *(self.path_times if self.first < PATH_RUNS else [])]

    def pause(self, t: int) -> None:
        if t == self.protocol.horizon // 2:
            self.q_halfway = self._by_pair("q")
        if self.first < PATH_RUNS and t in self.path_times:
            self.path.append(self._by_pair("q")[: PATH_RUNS - self.first])

    def trace(self) -> Columns:
        pair = self.table.pair_of_outcome[self.runs["outcome"].astype(int) - np.count_nonzero(self.table.start)]
        return {"action": pair, "reward": self.runs["gain"], "q": self._by_pair("q")}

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
            metrics["optimal_first_action"], metrics["greedy_ends"] = (runs["total_first_optimal"] / episodes, ends)
        columns = self.flag_overflow(metrics) | {"steps": runs["steps"].astype(int), "cut_offs": runs["cut_offs"]}
        columns |= {
            "q": q,
            "q_change": (q - self.q_halfway).astype(np.float32),
            "visits": self._by_pair("n").astype(int),
        }
        return columns | ({"q_path": np.stack(self.path, axis=1)} if self.path else {})

    def _by_pair(self, field: str) -> np.ndarray:
        values = self.states[field].copy().reshape(len(self.states), -1)
        return values if self.table.offered.all() else values[:, self.table.offered.ravel()]
