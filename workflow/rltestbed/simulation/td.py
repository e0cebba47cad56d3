"""A job on an MDP: lays the table out for the loop, and measures what was learned."""

from functools import lru_cache
from typing import Any

import numpy as np

from rltestbed.environments.table import END, Table
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import greedy_values
from rltestbed.simulation.batch import Columns, Simulation, flag_overflow
from rltestbed.simulation.job import PATH_RUNS, Job, Protocol
from rltestbed.simulation.records import copies, layout, pack, record
from rltestbed.simulation.td_loop import CERTAIN, MOST_FEW, OUTCOME_FIELDS, PAIR, RUN_FIELDS, learn

LARGE = 2000  # pairs, beyond which the tables leave the processor's second cache


@lru_cache(maxsize=4)
def _lay_out(table: Table, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """The table as records: a grid of pairs, and the outcomes after those of the start."""
    best, starts, offered = optimum(table, discount), np.flatnonzero(table.start), table.offered.ravel()
    to, noisy = np.concatenate([starts, table.to]), [("noise", float)] if table.noise.any() else []
    pairs, padded = np.zeros(len(offered), PAIR), np.zeros(len(to) + MOST_FEW, layout([*OUTCOME_FIELDS, *noisy]))
    outcomes = padded[: len(to)]  # a draw may read a few more
    pairs["first"][offered] = first = len(starts) + table.first_outcome[:-1]
    pairs["count"][offered] = np.diff(table.first_outcome)
    pairs["optimal_q"][offered], pairs["is_optimal"][offered] = best.q, best.is_optimal
    running = np.concatenate([[0], np.cumsum(table.probability)])
    within_pair = running[:-1] - running[table.first_outcome[table.pair_of_outcome]]
    outcomes["chance_before"] = CERTAIN * np.concatenate([[0], np.cumsum(table.start[starts])[:-1], within_pair])
    outcomes["to"], outcomes["onward"] = np.maximum(to, 0), np.where(to == END, END, first[table.first_pair[:-1]][to])
    outcomes["reward"][len(starts) :] = table.reward
    if noisy:
        outcomes["noise"][len(starts) :] = table.noise
    return pairs, padded


def _task(table: Table, protocol: Protocol) -> Any:
    starts, most_outcomes = int(np.count_nonzero(table.start)), int(np.diff(table.first_outcome).max())
    numbers = {"discount": float(protocol.discount), "per_pair": 1 / len(table.actions), "cut_off": protocol.cut_off}
    flags = {"episodic": protocol.episodic, "noisy": bool(table.noise.any()), "large": len(table.actions) > LARGE}
    sizes = {"most_actions": table.offered.shape[1], "few_outcomes": min(most_outcomes, MOST_FEW)}
    return record(numbers | {"starts": starts}, flags | sizes)


class TdSimulation(Simulation):
    loop = learn
    run_fields = RUN_FIELDS
    most_runs = 136  # so that those fields stay in the processor's first cache

    def __init__(self, job: Job, table: Table) -> None:
        protocol, self.table = job.setup.protocol, table
        episodic, self.discount = protocol.episodic, protocol.discount
        self.curve_names = ["reward", "optimal_action", "q_error"]
        self.curve_names += ["return", "optimal_first_action"] if episodic else ["mean_reward"]
        self.most_work_per_tick = int(table.action_counts.max()) * (protocol.cut_off if episodic else 1)
        super().__init__(job, table.action_counts)
        self.optimal_q = optimum(table, self.discount).q
        self.settings = pack(job.setup.agent), _task(table, protocol), *_lay_out(table, self.discount)
        self.path_times = protocol.path_times(len(table.actions))

    def start(self) -> None:
        first = self.agent.estimator.initial_value
        self.states = copies(self.template, len(self.runs), self.states if self.first else None)  # still in the cache
        self.runs["home"][:] = np.arange(len(self.runs)) * len(self.template)
        self.runs["squared_error"][:] = np.square(first - self.optimal_q).sum()
        self.q_halfway, self.path = np.asarray(first), list[np.ndarray]()

    def advance(self, done: int, until: int, point: int) -> int:
        point = super().advance(done, until, point)
        if self.protocol.episodic:  # the loop has shuffled the runs
            self.runs.words[:] = self.runs.words[:, self.runs["home"].argsort()]
        return point

    def pauses(self) -> list[int]:
        return [self.protocol.length // 2, *(self.path_times if self.first < PATH_RUNS else [])]

    def pause(self, t: int) -> None:
        if t == self.protocol.length // 2:
            self.q_halfway = self._by_pair("q")
        if self.first < PATH_RUNS and t in self.path_times:
            self.path.append(self._by_pair("q")[: PATH_RUNS - self.first])

    def trace(self) -> Columns:
        pair = np.cumsum(self.table.offered)[self.runs["pair"]] - 1
        return {"action": pair, "reward": self.runs["gain"], "q": self._by_pair("q")}

    def measure(self) -> Columns:
        runs, before, q = self.runs, self.before_final, self._by_pair("q")
        errors = q - self.optimal_q
        metrics = {"q_error": np.sqrt(np.square(errors, out=errors).mean(axis=1))}
        for metric, total in ("reward", "total_reward"), ("optimal_action", "total_optimal"):
            metrics[metric] = runs[total] / runs["steps"]
            metrics[f"final_{metric}"] = (runs[total] - before[total]) / (runs["steps"] - before["steps"])
        metrics["greedy_value"], ends = greedy_values(model_of(self.table), q, self.discount)
        if self.protocol.episodic:
            episodes = self.protocol.length
            gained = runs["total_reward"] - before["total_reward"]
            metrics["return"] = runs["total_reward"] / episodes
            metrics["final_return"] = gained / (episodes - self.protocol.final_start)
            metrics["optimal_first_action"], metrics["greedy_ends"] = runs["total_first_optimal"] / episodes, ends
        broken = ~np.isfinite(q).all(axis=1)
        if self.agent.has_users_rule:
            broken |= np.isnan(self._by_pair("score")).any(axis=1)
        columns = flag_overflow(metrics, broken) | {"steps": runs["steps"].astype(int), "cut_offs": runs["cut_offs"]}
        columns |= {"q": q, "q_change": np.subtract(q, self.q_halfway, out=errors).astype(np.float32)}
        columns |= {"visits": self._by_pair("n").astype(int)}
        return columns | ({"q_path": np.stack(self.path, axis=1)} if self.path else {})

    def _by_pair(self, field: str) -> np.ndarray:
        rows = self.states[field]
        values = rows.view(f"V{rows[0].nbytes}").copy().view(float).reshape(len(self.runs), -1)  # a row at a time
        return values if self.table.offered.all() else values[:, self.table.offered.ravel()]
