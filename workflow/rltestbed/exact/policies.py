"""The exact values of policies. A policy is the chance of each pair, given its state."""

import numpy as np
from scipy import sparse

from rltestbed.exact.chains import chain_values, in_endless_loop
from rltestbed.exact.model import Model, reachable


def policy_values(model: Model, policy: np.ndarray, discount: float, rewards: np.ndarray | None = None) -> np.ndarray:
    """V for every state, under the model's own rewards unless others are given."""
    mixer, rewards = model.mixer(policy), model.rewards if rewards is None else rewards
    return chain_values(mixer @ model.transitions, mixer @ rewards, mixer @ model.ending, discount)


def start_values(model: Model, policies: np.ndarray, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """For each policy: its value over the start distribution, and whether it is sure to end the episode."""
    count, mixer = len(policies), model.mixer(policies)
    part = np.repeat(np.arange(count), model.states)
    steps = (mixer @ model.transitions).tocoo()
    side_by_side = steps.data, (steps.row, steps.col + part[steps.row] * model.states)
    chain = sparse.csr_array(side_by_side, shape=(len(part), len(part)))
    start = np.tile(model.table.start, count)
    seen = reachable(chain, start > 0)
    chain, mixer, part, start = chain[seen][:, seen], mixer[seen], part[seen], start[seen]
    ending = mixer @ model.ending
    values = chain_values(chain, mixer @ model.rewards, ending, discount, part)
    loops = np.bincount(part, in_endless_loop(chain, ending), count)
    return np.bincount(part, start * np.where(start > 0, values, 0), count), loops == 0


def greedy_values(model: Model, q: np.ndarray, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """`start_values` of the greedy policy on each row of `q`, with ties mixed evenly."""
    greedy = model.is_best(np.nan_to_num(q))
    packed = np.ascontiguousarray(np.packbits(greedy, axis=1))
    _, distinct, which = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
    values, ends = start_values(model, model.evenly(greedy[distinct]), discount)
    return values[which], ends[which]
