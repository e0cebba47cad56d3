"""The value of each run's greedy policy. On a large MDP, solving for it would take longer than the run did."""

import math
from typing import Any

import numpy as np

from rltestbed.core.records import Records
from rltestbed.environments.table import Table
from rltestbed.exact.model import model_of
from rltestbed.exact.policies import greedy_values
from rltestbed.simulation.batch import bind

ACCURACY = 1e-9
MOST_SWEEPS = 200


class GreedySolver:
    """`greedy_values`, by iteration for each run in which that can soon be shown to be as good."""

    def __init__(self, table: Table, discount: float, compiled: bool = True) -> None:
        self.model, self.discount, self.compiled = (model := model_of(table)), discount, compiled
        steps = model.transitions
        given = {"discount": float(discount), "start": table.start, "can_end": int(table.can_end)}
        given |= {"first_pair": table.first_pair, "rewards": model.rewards, "ending": model.ending}
        given |= {"first_step": steps.indptr, "to": steps.indices, "chance": steps.data}
        chain: dict[str, np.ndarray] = {}
        chain |= {name: np.zeros(model.states + 1, np.int32) for name in ("state", "place", "first", "leads_out")}
        chain |= {name: np.zeros(model.states) for name in ("reward", "waiting", "waited")}
        chain |= {"target": np.zeros(steps.nnz, np.int32), "weight": np.zeros(steps.nnz)}
        self.parts = {"mdp": Records(object, given), "chain": Records(object, chain)}

    def solve(self, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, ends = np.full(len(q), np.nan), np.zeros(len(q), np.int64)
        runs = {"q": q if np.isfinite(q).all() else np.nan_to_num(q), "values": values, "ends": ends}
        bind(_value_runs, Records(object, self.parts | runs), [], self.compiled)()
        if (slow := np.isnan(values)).any():
            values[slow], ends[slow] = greedy_values(self.model, q[slow], self.discount)
        return values, ends > 0


def _value_runs(record: Any) -> None:
    for run in range(len(record.values)):
        size = _greedy_chain(record.mdp, record.q[run], record.chain)
        record.ends[run] = _always_ends(record.chain, size) if record.mdp.can_end else 0
        if record.ends[run] >= 0:
            record.values[run] = _start_value(record.chain, size, record.mdp.discount)


def _greedy_chain(mdp: Any, q: np.ndarray, chain: Any) -> int:
    """Lists the states that the greedy policy reaches, as they are found, with their steps. Returns how many."""
    size = steps = 0
    for s in range(len(mdp.start)):
        chain.place[s] = -1
        if mdp.start[s] > 0:
            chain.place[s], chain.state[size] = size, s
            size += 1
    i = 0
    while i < size:
        s = chain.state[i]
        best, ties = -math.inf, 0
        for pair in range(mdp.first_pair[s], mdp.first_pair[s + 1]):
            best = max(best, q[pair])
        for pair in range(mdp.first_pair[s], mdp.first_pair[s + 1]):
            ties += int(q[pair] == best)
        reward = ending = 0.0
        for pair in range(mdp.first_pair[s], mdp.first_pair[s + 1]):
            if q[pair] == best:
                reward, ending = reward + mdp.rewards[pair] / ties, ending + mdp.ending[pair]
                for step in range(mdp.first_step[pair], mdp.first_step[pair + 1]):
                    if chain.place[mdp.to[step]] < 0:
                        chain.place[mdp.to[step]], chain.state[size] = size, mdp.to[step]
                        size += 1
                    chain.target[steps] = chain.place[mdp.to[step]]
                    chain.weight[steps] = mdp.discount / ties * mdp.chance[step]
                    steps += 1
        chain.reward[i], chain.leads_out[i], chain.first[i + 1] = reward, int(ending > 0), steps
        chain.waiting[i] = chain.waited[i] = mdp.start[s]
        i += 1
    return size


def _always_ends(chain: Any, size: int) -> int:
    """1 if every state has a way to an ending, 0 if not, and -1 if that is slow to tell."""
    before = -1
    for _ in range(MOST_SWEEPS):
        count = 0
        for i in range(size - 1, -1, -1):
            for step in range(chain.first[i], chain.first[i + 1]):
                chain.leads_out[i] |= chain.leads_out[chain.target[step]]
            count += chain.leads_out[i]
        if count == size:
            return 1
        if count == before:
            return 0
        before = count
    return -1


def _start_value(chain: Any, size: int, discount: float) -> float:
    """Gauss-Seidel sweeps, in which each state earns its reward on the probability waiting there, and passes it on.

    What still waits after a sweep, w, is worth w·V. If w = λ·(the w before) + e, and the sweep earned g, then
    w·V = (λ·g + e·V) / (1 - λ), and |V| ≤ max |r| / (1 - γ) bounds the part that is unknown. NaN if it stays large.
    """
    value, at_stake, largest, last_left = 0.0, 0.0, 0.0, 1.0
    for i in range(size):
        largest = max(largest, abs(chain.reward[i]))
    for sweep in range(MOST_SWEEPS):
        earned = 0.0
        for i in range(size):
            mass, chain.waiting[i] = chain.waiting[i], 0.0
            earned, at_stake = earned + mass * chain.reward[i], at_stake + mass * abs(chain.reward[i])
            for step in range(chain.first[i], chain.first[i + 1]):
                chain.waiting[chain.target[step]] += mass * chain.weight[step]
        value, left, misfit = value + earned, 0.0, 0.0
        for i in range(size):
            left += chain.waiting[i]
        shrink = left / last_left
        if left == 0 or discount == 1 or shrink >= 1:
            return value if left == 0 else math.nan
        for i in range(size):
            misfit += abs(chain.waiting[i] - shrink * chain.waited[i])
            chain.waited[i] = chain.waiting[i]
        if misfit * largest <= ACCURACY * at_stake * (1 - discount) * (1 - shrink):
            return value + shrink * earned / (1 - shrink)
        if sweep >= 20 and misfit > ACCURACY ** (sweep / MOST_SWEEPS) / 10:  # it will not get there in time
            break
        last_left = left
    return math.nan
