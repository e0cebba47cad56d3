"""An MDP as the loop sees it: it draws outcomes, starts and ends episodes, and keeps the score."""

import math
from typing import Any

import numpy as np

from rltestbed.core.instructions import maximum
from rltestbed.core.random import Random
from rltestbed.core.records import Records
from rltestbed.environments.table import END, Table
from rltestbed.simulation.curves import Point
from rltestbed.simulation.protocol import Protocol

CERTAIN = 2.0**62  # chances are whole numbers up to this, which are quicker to compare


class MdpWorld:
    pairs: Any  # states × actions, flat: where the outcomes are, and how good the action is
    outcomes: Any  # those of the start come last
    actions: int
    starts: int
    start_halvings: int
    outcome_halvings: int
    states_per_stage: int
    horizon: int
    cut_off: int
    episodic: bool
    noisy: bool
    counts_visits: bool
    outcomes_each: int  # 0 unless all pairs have as many
    share_of_a_pair: float

    def begin_step(self, run: Any) -> int:
        """The state in which the run has to choose."""
        run.state = run.next_state
        if run.ended | run.cut_off:
            start = self.draw(len(self.outcomes) - self.starts, self.starts, self.start_halvings, run.world_rng)
            run.state = run.next_state = start.to
            run.episode_steps, run.ended, run.cut_off = 0, False, False
        return run.state

    def step(self, run: Any) -> None:
        """Take `run.action`, and note what comes of it."""
        i = run.state * self.actions + run.action
        pair = self.pairs[i]
        first, count = (i * self.outcomes_each, self.outcomes_each) if self.outcomes_each else (pair.first, pair.count)
        outcome = self.draw(first, count, self.outcome_halvings, run.world_rng)
        run.reward, run.next_state, run.ended = outcome.reward, outcome.to, outcome.to == END
        if self.noisy and outcome.noise:
            run.reward += outcome.noise * run.reward_rng.normal()
        run.episode_steps += 1
        if self.episodic and self.horizon and not run.ended:
            run.ended = run.episode_steps == self.horizon
            run.next_state += 0 if run.ended else run.episode_steps * self.states_per_stage
        run.cut_off = (run.episode_steps == self.cut_off) & (not run.ended)
        self.keep_score(run, pair)

    def draw(self, first: int, count: int, halvings: int, rng: Random) -> Any:
        """One of `count` outcomes, by bisection. All pairs halve as often, so that no branch depends on chance."""
        if halvings:
            chance = np.int64(rng.bits() >> np.uint64(2))
            for _ in range(halvings):
                half = count >> 1
                first += half if self.outcomes[first + half].chance_before <= chance else 0
                count -= half
        return self.outcomes[first]

    def keep_score(self, run: Any, pair: Any) -> None:
        run.steps += 1
        if self.counts_visits:
            run.visits[run.state * self.actions + run.action] += 1
        run.optimal = pair.is_optimal
        run.total_reward += run.reward
        run.total_optimal += pair.is_optimal
        if run.ended | run.cut_off:
            run.episodes += 1
            run.cut_offs += run.cut_off
        if self.episodic:
            if run.episode_steps == 1:
                run.episode_reward, run.episode_optimal, run.first_optimal = 0.0, 0.0, pair.is_optimal
                run.total_first_optimal += pair.is_optimal
            run.episode_reward += run.reward
            run.episode_optimal += pair.is_optimal
            run.regret += pair.gap

    def cut_short(self, run: Any) -> bool:
        """End an episode that is under way, as by a cut-off. Returns whether there was one."""
        under_way = run.episode_steps > 0 and not (run.ended | run.cut_off)
        if under_way:
            run.cut_off, run.episodes, run.cut_offs = True, run.episodes + 1, run.cut_offs + 1
        return under_way

    def record(self, i: int, run: Any, squared_error: float, point: Point) -> None:
        q_error = math.sqrt(maximum(squared_error, 0.0) * self.share_of_a_pair)
        run.total_q_error += q_error * point.span
        if self.episodic:
            length, gain = 1.0 * run.episode_steps, run.episode_reward
            shares = gain / length, run.episode_optimal / length, q_error, gain
            point.add(i, run.is_first, (*shares, run.first_optimal, length, run.total_reward, run.regret))
        else:
            point.add(i, run.is_first, (run.reward, run.optimal, q_error, run.total_reward * point.inverse_t))


def curve_names(protocol: Protocol, has_values: bool) -> list[str]:
    names = ["reward", "optimal_action", "q_error" if has_values else ""]
    if not protocol.episodic:
        return [*names, "mean_reward"]
    return [
        *names,
        "return",
        "optimal_first_action",
        "episode_length",
        "total_reward",
        "regret" * bool(protocol.horizon),
    ]


def run_fields(world: Records) -> dict[str, Any]:
    counts = {"ended": True, "episode_steps": 0, "cut_offs": 0}
    sums = "episode_reward", "episode_optimal", "first_optimal", "total_first_optimal", "total_q_error"
    visits = np.zeros(len(world.fields["pairs"]) * dict(world.layout.constants)["counts_visits"], np.int64)
    return counts | dict.fromkeys(sums, 0.0) | {"visits": visits}


def lay_out(table: Table, horizon: int) -> tuple[Records, Records]:
    """The pairs, with nothing yet known of their worth, and the outcomes. With a horizon each stage has its pairs."""
    starts, offered = np.flatnonzero(table.start), table.offered.ravel()
    pairs = Records(object, {"first": 0, "count": 0, "is_optimal": 0.0, "gap": 0.0}, len(offered), frozen=True)
    pairs["first"][offered], pairs["count"][offered] = table.first_outcome[:-1], np.diff(table.first_outcome)
    outcomes = Records(
        object, {"to": 0, "reward": 0.0, "chance_before": 0, "noise": 0.0}, len(starts) + len(table.to), frozen=True
    )
    outcomes["chance_before"][:] = CERTAIN * np.concatenate(
        [
            _chances_before(table.probability, table.first_outcome),
            _chances_before(table.start[starts], np.array([0, len(starts)])),
        ]
    )
    outcomes["to"][:] = np.concatenate([table.to, starts])
    outcomes["reward"][: len(table.to)], outcomes["noise"][: len(table.to)] = table.reward, table.noise
    return pairs.repeated(horizon or 1), outcomes


def _chances_before(chances: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """The running totals within each stretch. They restart from 0, so that rare outcomes keep their precision."""
    before, counts = np.zeros(len(chances)), np.diff(firsts)
    for count in np.unique(counts[counts > 1]):
        places = firsts[:-1][counts == count, None] + np.arange(count)
        before[places[:, 1:]] = chances[places[:, :-1]].cumsum(axis=1)
    return before


def world_of(
    table: Table, protocol: Protocol, pairs: Records, outcomes: Records, known_pairs: int, counts_visits: bool
) -> Records:
    starts, counts = int(np.count_nonzero(table.start)), np.diff(table.first_outcome)
    is_regular = table.offered.all() and counts.min() == counts.max() and not protocol.horizon
    fields = {
        "pairs": pairs,
        "outcomes": outcomes,
        "starts": starts,
        "states_per_stage": len(table.states),
        "horizon": protocol.horizon,
        "cut_off": protocol.cut_off,
        "share_of_a_pair": 1 / known_pairs,
    }
    constants = {
        "episodic": protocol.episodic,
        "counts_visits": counts_visits,
        "outcomes_each": counts[0].item() if is_regular else 0,
        "noisy": bool(table.noise.any()),
        "actions": table.offered.shape[1],
        "start_halvings": (starts - 1).bit_length(),
        "outcome_halvings": int(counts.max() - 1).bit_length(),
    }
    return Records(MdpWorld, fields, constants=constants, frozen=True)
