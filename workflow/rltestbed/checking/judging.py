"""From the runs of a learner to its faults."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from rltestbed.checking import evidence
from rltestbed.checking.choices import Choices, is_best, prefers
from rltestbed.checking.ends import at_endings, at_time_limits
from rltestbed.checking.episodes import Recording, Watched
from rltestbed.checking.faults import finding, untested
from rltestbed.checking.fitting import Fit
from rltestbed.checking.history import History, decimals_kept, updates_of
from rltestbed.checking.result import MEASURES, Finding
from rltestbed.checking.settings import Settings
from rltestbed.checking.targets import Targets

TABLE_NAME = re.compile(r"(.*_)?q(_.*|s|s?a|table|val.*|func.*|mat.*)?\d?|.*values?|table", re.I)


@dataclass
class Judgement:
    """The findings and measurements for one table."""

    histories: list[History]
    learner: str
    settings: Settings
    table: Watched
    findings: list[Finding] = field(default_factory=list)
    measured: dict[str, float | None] = field(default_factory=lambda: dict.fromkeys(MEASURES))
    updates: int = 0
    lacks: list[str] = field(default_factory=list)  # what it has seen too little of for a pass
    explored: int = 0
    choices_are_clear: bool = False  # they depend on the table

    def __post_init__(self) -> None:
        self.world = self.histories[0].world
        self.main = [history for history in self.histories if not history.plan.ends_anywhere]
        if any(history.renumbers_states for history in self.main if history.strays):
            fix = "index the table by the environment's own states"
            self.findings.append(untested("own_numbering", "it numbers the states in a way of its own", fix))
            return
        self._judge_table()
        self._judge_loop()
        self._judge_choices()
        updates = updates_of(self.histories)
        if updates is None or updates.ordinary.sum() < 30:
            self.lacks.append("ordinary steps")
            return
        targets = Targets(self.world, updates, self.learner, self.settings, "chooses_from_old_state" not in self.names)
        self.findings += targets.findings
        if fit := targets.fit:
            self.findings += [*at_endings(targets, fit), *at_time_limits(targets, fit)]
            self._count_ends(fit)
            self.updates = int(fit.known.sum())
            self.measured["step_size"] = float(f"{np.nanmedian(fit.step_size):.5g}") if fit.is_constant else None
            self.measured["discount"] = float(f"{fit.discount:.5g}")

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.findings}

    @property
    def is_clean(self) -> bool:
        return all(each.level == "caution" for each in self.findings)

    def _add(self, name: str, title: str = "", **details: str) -> None:
        self.findings.append(finding(name, title, **details))

    def _judge_table(self) -> None:
        world, history = self.world, self.main[0]
        first = history.tables[0][world.live]
        self.measured["first_values"] = float(f"{first[0, 0]:.7g}") if (first == first[0, 0]).all() else None
        decimals = decimals_kept(self.main)
        if decimals is not None and decimals < 4:
            kept = f"has at most {decimals} decimals" if decimals else "is a whole number"
            last = evidence.row(world, world.starts[0], history.tables[-1][world.starts[0]])
            self._add("integer_table", evidence=f"the rewards were fractions, yet every estimate {kept}\n{last}")
        if history.shares_rows:
            step = history.steps[t := min(history.when, default=0)]
            self._add(
                "shared_rows",
                evidence=evidence.transition(world, step),
                expected=f"a change to {evidence.entry(world, step.state, step.action)} alone",
                found=f"every row became [{', '.join(map(evidence.number, history.tables[t + 1][step.state]))}]",
            )
        if strays := [stray for history in self.main for stray in history.strays]:
            step, state, action, old, new = strays[0]
            restarts = all(stray.step.end and stray.new == self.measured["first_values"] for stray in strays[:5])
            self._add(
                "wrong_update",
                "it forgets its table after each episode"
                if restarts
                else "it changes an entry that the step did not use",
                fix="make the table once, before the loop" if restarts else "",
                evidence=evidence.transition(world, step),
                expected=f"a change to {evidence.entry(world, step.state, step.action)} alone",
                found=f"{evidence.entry(world, state, action)} went from {old:.4g} to {new:.4g}",
            )

    def _judge_loop(self) -> None:
        world = self.world
        for history in self.main:
            if history.never_advances:
                t = next(t for t in history.when if history.updated_state[t] != history.steps[t].state)
                step = history.steps[t]
                self._add(
                    "state_not_advanced",
                    evidence=evidence.transition(world, step),
                    expected=f"a change to {evidence.entry(world, step.state, step.action)}",
                    found=f"a change to {evidence.entry(world, history.updated_state[t], step.action)}",
                )
            for t in history.times:
                if t and (end := history.steps[t].after):
                    last = evidence.transition(world, history.steps[t - 1])
                    details = {"evidence": last, "expected": "env.reset()", "found": "another env.step()"}
                    if end == "truncated":
                        self._add("ignores_cut_off", **details)
                    else:
                        fix = "after the update: if {terminated} or {truncated}: break"
                        self._add("wrong_update", "it steps on after the episode has terminated", fix=fix, **details)

    def _judge_choices(self) -> None:
        choices = Choices.of(self.main)
        if not choices or self.names & {"shared_rows", "state_not_advanced"}:
            return
        self.explored = int(choices.explored.sum())
        old_rows = choices.followed_old_row
        self.choices_are_clear = choices.follows_own_row or old_rows is not None
        if (epsilon := choices.epsilon(choices.row if old_rows is None else old_rows)) is not None:
            self.measured["exploration"] = round(epsilon, 2) or float(f"{epsilon:.1g}")
        if old_rows is not None:
            hits, misses, where = prefers(choices.actions, old_rows, choices.row)
            filled = np.count_nonzero(np.hstack([old_rows, choices.row]), axis=1)
            i = int(np.argmax(where * (1 + filled.clip(0, 7))))
            step = choices.previous[i]
            new_row = evidence.row(self.world, step.to, choices.row[i])
            state, to = self.world.observations[step.state], self.world.observations[step.to]
            self._add(
                "chooses_from_old_state",
                evidence=f"it went from state {state} to state {to}, and then took action {choices.actions[i]}",
                expected=f"mostly action {choices.row[i].argmax()}, the best of {new_row}",
                found=f"the best of {evidence.row(self.world, step.state, old_rows[i])}\n"
                f"it followed the old state's row {hits:,} times, and the new one's {misses:,}",
            )
        elif choices.prefers_worst:
            worst = is_best(-choices.row, choices.actions).mean()
            details = {"evidence": f"{worst:.0%} of its actions had their state's lowest value", "fix": "use argmax"}
            self._add("wrong_update", "it prefers its worst action", effect="It seeks the least reward.", **details)
        else:
            if ties := choices.first_of_ties:
                self._add(
                    "first_index_ties", evidence="it took the first of the best actions in {} of {} ties".format(*ties)
                )
            if not self.explored:
                self._add("never_explores", evidence=f"it did so in all of {len(choices.actions):,} steps")

    def _count_ends(self, fit: Fit) -> None:
        end = np.where(fit.known, fit.updates.end, "")
        steps = [(history.steps[t], history.when.get(t)) for history in self.main for t in history.times]
        learned = [when is not None for step, when in steps if step.end == "truncated"]
        if self.world.terminal and (end == "terminated").sum() < 4:
            self.lacks.append("endings")
        drops_them = len(learned) >= 3 and not any(learned)
        if ((end == "truncated") & ~fit.matches(0)).sum() < 3 and not drops_them and "cut_off_as_end" not in self.names:
            self.lacks.append("time limits")


def judge(recordings: list[Recording], learner: str) -> Judgement | None:
    """Judge the table that is Q, or give None if none seems to be. Visit counts and policies may have its shape too."""
    settings = Settings({}, set())
    tables: dict[tuple, list[tuple[Recording, Watched]]] = {}
    for recording in recordings:
        settings = Settings(recording.numbers | settings.named, recording.constants | settings.constants)
        for key, watched in recording.tables.items():
            if len(watched.copies) > 2 and recording.is_one_run(watched):
                tables.setdefault(key, []).append((recording, watched))
    candidates = []
    for runs in tables.values():
        histories = [history for run in runs if (history := History(*run)).times]
        if any(not history.plan.ends_anywhere for history in histories):
            is_named, response = bool(TABLE_NAME.fullmatch(runs[0][1].variable.name)), _response(histories)
            if response > 0 if is_named else response > 0.25 and not _adds_up_rewards(histories):
                candidates.append(((is_named, len(histories), response), runs, histories))
    first = None
    for _, runs, histories in sorted(candidates, key=lambda each: each[0], reverse=True):
        judgement = Judgement(histories, learner, settings, runs[0][1])
        if not judgement.is_clean:
            for other in _with_other_defaults(judgement, runs):
                judgement = max(judgement, other, key=lambda each: (each.is_clean, each.updates))
                if judgement.is_clean:
                    break
        if judgement.is_clean and not judgement.lacks:
            return judgement
        first = first or judgement
    return first


def _with_other_defaults(first: Judgement, runs: list[tuple[Recording, Watched]]) -> Iterator[Judgement]:
    """`Q.get(pair, default)` never shows its default, but that is one of the code's numbers."""
    written = [history.first_written for history in first.histories if history.first_written is not None]
    if not written:
        return
    near = np.concatenate(written).mean()  # as the rewards average 0
    numbers = sorted({*first.settings.named.values(), *first.settings.constants}, key=lambda value: abs(value - near))
    for default in filter(None, numbers[:8]):
        histories = [history for run in runs if (history := History(*run, default)).times]
        yield Judgement(histories, first.learner, first.settings, first.table)


def _adds_up_rewards(histories: list[History]) -> bool:
    """Whether this is a table of total rewards, from which Q is computed when it is needed."""
    updates = updates_of(histories)
    if updates is None:
        return False
    endings = updates[(updates.end == "terminated") & (updates.old != 0)]
    return len(endings) > 3 and np.allclose(endings.new - endings.old, endings.reward)


def _response(histories: list[History]) -> float:
    """How far a table's changes follow the rewards, from 0 to 1."""
    changes = np.concatenate([np.nansum(np.diff(history.tables, axis=0), axis=(1, 2)) for history in histories])
    rewards = np.array([step.reward for history in histories for step in history.steps])
    moved = changes != 0
    if moved.sum() < 3 or (changes[moved] == 1).all():
        return 0.0
    if (
        not all(history.updates_at_once for history in histories)
        and (changes < 0).any()
        and (changes != changes.round(6)).any()
    ):
        return 0.3  # updates that lag follow no single reward
    return float(np.nan_to_num(abs(np.corrcoef(np.sign(changes[moved]), rewards[moved])[0, 1]), nan=0.01))
