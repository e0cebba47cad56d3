"""The values of every state under the best policy or a given one, for ever or up to a horizon."""

from typing import NamedTuple

import numpy as np

from rltestbed.core.errors import StudyError
from rltestbed.core.limits import check_limit
from rltestbed.exact.model import Model
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import policy_values


class Solved(NamedTuple):
    v: np.ndarray
    q: np.ndarray
    policy: np.ndarray  # the best one mixes the optimal actions evenly


def for_ever(model: Model, discount: float, policy: np.ndarray | None) -> Solved:
    if policy is None:
        best = optimum(model.table, discount)
        return Solved(best.v, best.q, model.evenly(best.is_optimal))
    try:
        gains = policy_values(model, policy, discount, np.maximum(model.rewards, 0))
        v = policy_values(model, policy, discount)
    except np.linalg.LinAlgError:
        raise StudyError(
            "this policy all but never ends, so its values cannot be found. Use a lower discount."
        ) from None
    if not np.isfinite(gains).all():
        state = model.table.states[np.isfinite(gains).argmin()]
        raise StudyError(
            f"from state '{state}' this policy's return is unbounded or never settles. Use a lower discount."
        )
    return Solved(v, model.backup(v, discount), policy)


class Stages:
    """Backward induction. Only the values are kept, as a stage's Q is one backup from the next stage's values."""

    def __init__(self, model: Model, discount: float, policy: np.ndarray | None, horizon: int) -> None:
        check_limit("values in a solution", horizon * (model.states + 100))
        self.model, self.discount, self.policy = model, discount, policy
        self.values = np.zeros((horizon + 1, model.states))
        for stage in reversed(range(horizon)):
            q = model.backup(self.values[stage + 1], discount)
            self.values[stage] = model.best(q) if policy is None else model.total(policy * q)

    def at(self, stage: int) -> Solved:
        model, following = self.model, self.values[stage + 1]
        q = model.backup(following, self.discount)
        best = model.evenly(model.ties_for_best(q, model.at_stake(self.discount * following)))
        return Solved(self.values[stage], q, best if self.policy is None else self.policy)
