"""How the learner chooses its actions."""

import math
from dataclasses import dataclass

import numpy as np

from rltestbed.checking.episodes import Step
from rltestbed.checking.history import History

SIGNIFICANT = 20.0  # a surprisal above this is a p-value below exp(-20), or 2 in 10⁹


def surprisal(hits: float, tries: float, chance: float) -> float:
    """A lower bound on -log P(so many hits or more), by Chernoff's inequality."""
    if not tries or hits <= chance * tries:
        return 0.0
    share, chance = hits / tries, max(chance, 1e-12)
    misses = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0
    return tries * (share * math.log(share / chance) + misses)


def is_best(rows: np.ndarray, actions: np.ndarray) -> np.ndarray:
    return rows[np.arange(len(rows)), actions] == rows.max(axis=1)


def prefers(actions: np.ndarray, rows: np.ndarray, others: np.ndarray) -> tuple[int, int, np.ndarray]:
    """Where two rows each have one best action, and these differ: how often it was the one, or the other, and where."""
    differ = _has_one_best(rows) & _has_one_best(others) & (rows.argmax(axis=1) != others.argmax(axis=1))
    hits = differ & is_best(rows, actions)
    return int(hits.sum()), int((differ & is_best(others, actions)).sum()), hits


def surely_prefers(actions: np.ndarray, rows: np.ndarray, others: np.ndarray) -> bool:
    hits, misses, _ = prefers(actions, rows, others)
    agree = (rows.argmax(axis=1) == others.argmax(axis=1)) & _has_one_best(rows) & _has_one_best(others)
    not_avoidance = is_best(rows, actions)[agree].sum() * rows.shape[1] >= agree.sum()  # of the others' best action
    return bool(surprisal(hits, hits + misses, 0.5) > SIGNIFICANT and hits > 1.3 * misses and not_avoidance)


def _has_one_best(rows: np.ndarray) -> np.ndarray:
    return (rows == rows.max(axis=1, keepdims=True)).sum(axis=1) == 1


@dataclass
class Choices:
    """Each action but an episode's first. It may have been chosen before or after the last step's update."""

    previous: list[Step]
    actions: np.ndarray
    row: np.ndarray  # of the state in which it is taken
    row_before: np.ndarray
    old_row: np.ndarray  # of the state that was left
    old_row_before: np.ndarray
    early: np.ndarray  # in the first half of a run that skipped nothing

    @classmethod
    def of(cls, histories: list[History]) -> "Choices | None":
        previous, columns = [], []
        for history in histories:
            times = np.array([t for t in history.times if history.follows(t - 1)], int)
            states, actions = np.array([step[:2] for step in history.steps], int).reshape(-1, 2).T
            rows = [history.tables[times - lag, states[times - back]] for back in (0, 1) for lag in (0, 1)]
            known = np.isfinite(rows).all(axis=(0, 2))
            early = (np.arange(len(times)) < len(times) / 2) & (not history.plan.skip)
            columns.append([each[known] for each in (actions[times], *rows, early)])
            previous += [history.steps[t - 1] for t in times[known]]
        return cls(previous, *map(np.concatenate, zip(*columns, strict=True))) if previous else None

    @property
    def explored(self) -> np.ndarray:
        return ~is_best(self.row, self.actions) & ~is_best(self.row_before, self.actions)

    @property
    def followed_old_row(self) -> np.ndarray | None:
        """The state that was left says nothing of the next, so no right rule prefers its best action."""
        rows = max(self.old_row_before, self.old_row, key=lambda rows: prefers(self.actions, rows, self.row)[0])
        return rows if surely_prefers(self.actions, rows, self.row) else None

    @property
    def follows_own_row(self) -> bool:
        hits, misses, _ = prefers(self.actions, self.row, self.old_row)
        return surprisal(hits, hits + misses, 0.5) > SIGNIFICANT / 3

    @property
    def prefers_worst(self) -> bool:
        worst = is_best(-self.row, self.actions)[_has_one_best(-self.row)]
        return surprisal(worst.sum(), len(worst), 0.55) > SIGNIFICANT / 2

    @property
    def first_of_ties(self) -> tuple[int, int] | None:
        """How often it took the first of several best actions, and how often any, if the preference is significant."""
        sizes = (self.row == self.row.max(axis=1, keepdims=True)).sum(axis=1)
        tied = (sizes > 1) & is_best(self.row, self.actions) & (self.row == self.row_before).all(axis=1)
        hits, tries = int((self.actions == self.row.argmax(axis=1))[tied].sum()), int(tied.sum())
        chance = float(np.mean(1 / sizes[tied])) if tries else 1
        sure = surprisal(hits, tries, chance) > SIGNIFICANT / 2 and hits > tries * (chance + 0.3 * (1 - chance))
        return (hits, tries) if sure else None

    def epsilon(self, rows: np.ndarray) -> float | None:
        """The ε at which ε-greedy leaves the best actions as often, or None if that changes as the run goes on."""
        chances = (rows < rows.max(axis=1, keepdims=True)).mean(axis=1)
        steady = (self.row == self.row_before).all(axis=1)
        left = ~is_best(rows, self.actions)
        (early, early_chances), (late, late_chances) = (
            (left[part & steady].sum(), chances[part & steady].sum()) for part in (self.early, ~self.early)
        )
        if not (early_chances and late_chances):
            return None
        share = early_chances / (early_chances + late_chances)
        if max(surprisal(early, early + late, share), surprisal(late, early + late, 1 - share)) > SIGNIFICANT / 3:
            return None
        return min(float((early + late) / (early_chances + late_chances)), 1.0)
