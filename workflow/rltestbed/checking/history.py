"""Turns copies of a table into the updates that changed it."""

from collections import Counter
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from rltestbed.checking.episodes import Recording, Step, Watched
from rltestbed.checking.tables import default_of

COUNTS = ("constant", "visit", "state_visit", "episode", "step", "time", "next_visit")


class Change(NamedTuple):
    """A change to one entry, made after a step."""

    step: Step
    state: int
    action: int
    old: float
    new: float


@dataclass
class Updates:
    """One row for each step from which the learner should have learned. Rows of Q are as they were before it."""

    state: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    to: np.ndarray
    end: np.ndarray  # "", "terminated", "truncated", or "anywhere" for an ending in an ordinary state
    taken: np.ndarray  # the next action, or -1
    old: np.ndarray
    new: np.ndarray
    own_row: np.ndarray
    next_row: np.ndarray
    counts: np.ndarray  # what a step size or ε may depend on: a column for each of COUNTS, and -1 where unknown
    noise: np.ndarray  # the rounding error of `new`

    def __len__(self) -> int:
        return len(self.old)

    def __getitem__(self, which: Any) -> "Updates":
        return Updates(*(getattr(self, each.name)[which] for each in fields(self)))

    @property
    def ordinary(self) -> np.ndarray:
        return self.end == ""

    def entry(self, actions: np.ndarray) -> np.ndarray:
        """Q(s′, action), or NaN for -1."""
        return np.where(actions >= 0, self.next_row[np.arange(len(self)), actions], np.nan)


class History:
    """One table through one run. `tables[t]` is the table just before step t."""

    def __init__(self, recording: Recording, watched: Watched, default: float = 0.0) -> None:
        self.recording, self.world, self.plan = recording, recording.world, recording.plan
        self.tables = np.array(watched.copies)
        self.steps = recording.steps[watched.first :][: len(self.tables) - 1]
        self.first_written: np.ndarray | None = None  # of a dict whose default had to be guessed
        self._fill_in(watched, default)
        self._keep_first_run()
        self.changed = (self.tables[1:] != self.tables[:-1]) & np.isfinite(self.tables[:-1])
        self.changed[:, self.world.terminal] &= self.tables[1:, self.world.terminal] != 0  # zeroing these is right
        moved = self.changed.any(axis=(1, 2))
        learning = {step.episode for step, any_change in zip(self.steps, moved, strict=True) if any_change}
        self.times = [t for t, step in enumerate(self.steps) if step.episode in learning]  # the rest is evaluation
        self.shares_rows = self._shares_rows()
        self.updated_state = [step.state for step in self.steps]  # whose row each step updates
        self.never_advances = not self.shares_rows and self._never_advances()
        self.strays: list[Change] = []  # to entries that no step used
        self.when: dict[int, int | None] = {}  # for each step, the time of its update; None if that is unclear
        self._match_changes()

    def _fill_in(self, watched: Watched, default: float) -> None:
        """A dict's entry held its first value before it appeared, unless an update is what made it."""
        missing = np.logical_and.accumulate(np.isnan(self.tables))
        if not missing.any():
            return
        appears = missing.sum(axis=0)
        first = np.take_along_axis(self.tables, np.minimum(appears, len(self.tables) - 1)[None], axis=0)[0]
        written = first.copy()
        for t, step in enumerate(self.steps):
            for state in step.state, *self.world.starts:
                if appears[state, step.action] > t and (state == step.state or appears[state, step.action] == t + 1):
                    first[state, step.action] = np.nan
        seen = first[np.isfinite(first)]
        defaults = [default_of(watched.variable.value) for _ in range(2)]
        if defaults[0] is not None:
            fill = defaults[0] if np.array_equal(*defaults) else np.nan
        elif len(seen) and not self.plan.skip:
            fill = seen[0] if (seen == seen[0]).all() else np.nan
        else:
            fill, self.first_written = default, written[np.isfinite(written)]
        self.tables = np.where(missing, np.where(np.isnan(first), fill, first), self.tables)

    def _keep_first_run(self) -> None:
        """A script that starts again with a new table, for another seed or setting, is followed only so far."""
        episodes = 0
        for t, step in enumerate(self.steps):
            if t + 1 == len(self.steps) or self.steps[t + 1].episode != step.episode:
                learned = np.abs(self.tables[t] - self.tables[0]) > 0
                episodes += learned.any()
                if episodes > 2 and learned.sum() > 3 and (self.tables[t + 1] != self.tables[t])[learned].all():
                    self.steps, self.tables = self.steps[:t], self.tables[: t + 1]
                    return

    def _shares_rows(self) -> bool:
        rows = self.tables[-1][self.world.live]
        return len(rows) > 1 and self.changed[:, self.world.live].any() and bool((rows == rows[0]).all())

    @property
    def renumbers_states(self) -> bool:
        """Whether each state's updates go to a row of its own, but not to the row with its number."""
        changes = np.argwhere(self.changed).tolist()
        rows = {(self.steps[t].state, row) for t, row, _ in changes}
        one_to_one = len(rows) == len({state for state, _ in rows}) == len({row for _, row in rows})
        right_column = all(action == self.steps[t].action for t, _, action in changes)
        return len(changes) > 9 and one_to_one and right_column and any(state != row for state, row in rows)

    def _never_advances(self) -> bool:
        """Whether every update goes to the row of the episode's first state."""
        starts: dict[int, int] = {}
        first = [starts.setdefault(step.episode, step.state) for step in self.steps]
        moved = [t for t in self.times if first[t] != self.steps[t].state and self.changed[t].any()]
        if len(moved) < 3 or any(set(np.nonzero(self.changed[t])[0]) != {first[t]} for t in moved):
            return False
        self.updated_state = first
        return True

    def _match_changes(self) -> None:
        """Each change belongs to a step with that state and action: the last one, or an earlier one if it lags."""
        pairs = [(state, step.action) for state, step in zip(self.updated_state, self.steps, strict=True)]
        at_once = [t for t in self.times if self.changed[t][pairs[t]]]
        self.updates_at_once = (
            len(at_once) > 0.4 * len(self.times) and self.changed[at_once].sum() >= 0.6 * self.changed.sum()
        )
        if self.shares_rows:
            self.updates_at_once, self.when = True, {t: t for t in at_once}
            return
        episodes: dict[int, list[int]] = {}
        for t in self.times:
            episodes.setdefault(self.steps[t].episode, []).append(t)
        for t, state, action in np.argwhere(self.changed).tolist():
            visits = [t] if self.updates_at_once else episodes[self.steps[t].episode]
            visits = [visit for visit in visits if pairs[visit] == (state, action)]
            if not visits or visits[0] > t:
                self.strays.append(Change(self.steps[t], state, action, *self.tables[t : t + 2, state, action]))
            else:
                self.when |= dict.fromkeys(visits, t if len(visits) == 1 else None)

    def follows(self, t: int) -> bool:
        """Whether step t + 1 goes on with the episode of step t."""
        return 0 <= t < len(self.steps) - 1 and self.steps[t + 1].episode == self.steps[t].episode

    def rows(self) -> list[tuple]:
        """One tuple for each update that can be judged, in the order of the fields of `Updates`."""
        rows: list[tuple] = []
        visits: Counter = Counter()
        episode = time = -1
        skipped = self.plan.skip
        for number, t in enumerate(self.times):
            step, state = self.steps[t], self.updated_state[t]
            episode, time = (episode, time + 1) if self.follows(t - 1) or step.after else (episode + 1, 0)
            if t in self.when or step.fixed_reward:  # there, an estimate may have reached its target
                visits.update([(state, step.action), state])
            when = self.when.get(t, t)
            if when is None or not self._can_judge(t, when):
                continue
            pair_visits, state_visits, next_visits = (
                -1 if skipped and where in self.world.starts else visits[key]
                for where, key in ((state, (state, step.action)), (state, state), (step.to, step.to))
            )
            counts = (0, pair_visits, state_visits, skipped + episode, skipped + number, time, next_visits)
            end = "anywhere" if self.plan.ends_anywhere else step.end
            taken = self.steps[t + 1].action if self.follows(t) else -1
            before, new = self.tables[when], self.tables[when + 1, state, step.action]
            old = before[state, step.action]
            rows.append(
                (state, step.action, step.reward, step.to, end, taken, old, new, before[state], before[step.to], counts)
            )
        return rows

    def _can_judge(self, t: int, when: int) -> bool:
        step, updated = self.steps[t], t in self.when
        if not (step.end or self.follows(t)):  # the learner's own step limit, which it may treat as it likes
            return False
        if self.plan.ends_anywhere:
            return updated and step.end == "terminated"
        if not updated and step.end and self.updates_at_once and self.changed[t].any():  # a new table hides the update
            return False
        if not updated:  # to drop a cut-off biases nothing, and the last episode's updates may be still to come
            return not (step.fixed_reward or step.end == "truncated" or step.episode == self.steps[-1].episode)
        # Of several updates made together, an earlier one may have changed the next state's row.
        earlier = range(max(t - 30, 0), t) if not self.updates_at_once else []
        return not any(
            self.when.get(other, -1) in (when, None) and self.updated_state[other] == step.to for other in earlier
        )


def decimals_kept(histories: list[History]) -> int | None:
    """The decimals to which the learner rounds its estimates, or None if it does not."""
    values = np.concatenate([history.tables[1:][history.changed] for history in histories])
    if len(values) < 10:
        return None
    return next((decimals for decimals in range(9) if (values.round(decimals) == values).all()), None)


def _precision(values: np.ndarray) -> float:
    kinds = (np.float16, np.float32, np.float64)
    return next(float(np.finfo(kind).eps) for kind in kinds if np.array_equal(values.astype(kind), values, True))


def updates_of(histories: list[History]) -> Updates | None:
    rows = [row for history in histories for row in history.rows()]
    if not rows:
        return None
    *columns, counts = map(np.array, zip(*rows, strict=True))
    old, new = columns[6:8]
    decimals = decimals_kept(histories)
    noise = 2 * _precision(new) * (np.abs(old) + np.abs(new)) + (0 if decimals is None else 10.0**-decimals)
    updates = Updates(*columns, counts, noise)  # type: ignore[call-arg]
    ending = updates.end == "terminated"
    updates.next_row[ending] = np.nan_to_num(updates.next_row[ending])  # a row that a dict never made was never read
    return updates[np.isfinite(updates.old + updates.new) & np.isfinite(updates.next_row).all(axis=1)]
