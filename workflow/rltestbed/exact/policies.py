"""The exact values of policies. A policy is the chance of each pair, given its state."""

import numpy as np

from rltestbed.exact.chains import chain_values
from rltestbed.exact.from_start import start_values
from rltestbed.exact.model import Model


def policy_values(model: Model, policy: np.ndarray, discount: float, rewards: np.ndarray | None = None) -> np.ndarray:
    """V for every state, under the model's own rewards unless others are given."""
    mixer, rewards = model.mixer(policy), model.rewards if rewards is None else rewards
    return chain_values(mixer @ model.transitions, mixer @ rewards, mixer @ model.ending, discount)


def policy_stakes(model: Model, policy: np.ndarray, discount: float, values: np.ndarray) -> np.ndarray:
    """The policy's values if every reward counted as a gain: the scale of the roundoff in each of its `values`."""
    paid = model.rewards[policy > 0]
    if paid.min(initial=0) < 0 < paid.max(initial=0):
        return np.abs(policy_values(model, policy, discount, np.abs(model.rewards)))
    return np.abs(values)


def greedy_values(model: Model, q: np.ndarray, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """`start_values` of the greedy policy on each row of `q`, with ties mixed evenly."""
    greedy = model.is_best(q if np.isfinite(q).all() else np.nan_to_num(q))
    packed = np.ascontiguousarray(np.packbits(greedy, axis=1))
    _, distinct, which = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
    values, ends = start_values(model, greedy[distinct], discount)
    return values[which], ends[which]
