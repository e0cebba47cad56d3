"""One transition, in words and numbers that a reader can redo."""

from collections.abc import Iterable

import numpy as np

from rltestbed.checking.episodes import Step
from rltestbed.checking.fitting import Fit
from rltestbed.checking.history import Updates
from rltestbed.checking.world import World


def number(value: float) -> str:
    return f"{value + 0.0:.4g}"


def row(world: World, state: int, values: Iterable[float]) -> str:
    return f"Q[{world.observations[state]}] = [{', '.join(map(number, values))}]"


def entry(world: World, state: int, action: int) -> str:
    return f"Q[{world.observations[state]}, {action}]"


def transition(world: World, step: Step) -> str:
    state, to = world.observations[step.state], world.observations[step.to]
    end = f" ({step.end.replace('anywhere', 'terminated')})" if step.end else ""
    return f"in state {state}, action {step.action} paid {number(step.reward)} and led to state {to}{end}"


def step_of(updates: Updates, i: int) -> Step:
    return Step(
        updates.state[i], updates.action[i], updates.reward[i], updates.to[i], str(updates.end[i]), 0, "", False
    )


def one_update(world: World, fit: Fit, among: np.ndarray, target: np.ndarray | float, why: str = "") -> dict[str, str]:
    """An early one of these updates in which the mistake is large."""
    updates, expected = fit.updates, fit.value(target)
    gaps = np.where(among, np.nan_to_num(np.abs(expected - updates.new) / (np.abs(expected) + 1e-9), nan=1e-12), -1)
    i = int(np.argmax(gaps >= min(0.2, gaps.max())))
    name, x = entry(world, updates.state[i], updates.action[i]), np.broadcast_to(target, len(updates))[i]
    old, reward, step_size, discount, x = (
        f"({number(value)})" if value < 0 else number(value)
        for value in (updates.old[i], updates.reward[i], fit.step_size[i], fit.discount, x)
    )
    bootstrap = "" if updates.end[i] in ("terminated", "anywhere") else f" + {discount} × {x}"
    taken = f", where it then took action {updates.taken[i]}" if updates.taken[i] >= 0 else ""
    next_row = row(world, updates.to[i], updates.next_row[i])
    return {
        "evidence": f"{transition(world, step_of(updates, i))}{taken}\n{next_row}",
        "expected": f"{name} = {old} + {step_size} × ({reward}{bootstrap} - {old}) = {number(expected[i])}",
        "found": f"{name} = {number(updates.new[i])}{why and ', '}{why}",
    }
