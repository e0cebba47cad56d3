"""The last update of an episode: no bootstrap after `terminated`, and the usual one after `truncated`."""

from collections.abc import Iterator

import numpy as np

from rltestbed.checking.evidence import one_update
from rltestbed.checking.faults import finding
from rltestbed.checking.fitting import Fit
from rltestbed.checking.result import Finding
from rltestbed.checking.targets import Targets


def at_endings(targets: Targets, fit: Fit) -> Iterator[Finding]:
    u, world, goes_on = fit.updates, targets.world, _could_be_its_bootstrap(targets, fit)
    ending = fit.known & (u.end == "terminated")
    wrong = ending & ~fit.matches(0)
    if not (wrong.any() if fit.is_constant else _is_systematic(wrong, ending)):
        wrong[:] = False
    skipped = wrong & (u.new == u.old)
    if skipped.any():
        yield finding("skips_last_update", **one_update(world, fit, skipped, 0, "as it was"))
    if (other := wrong & ~skipped & ~goes_on).any():
        yield finding("wrong_update", "its update at an ending is wrong", **one_update(world, fit, other, 0))
    elif (past := wrong & ~skipped).any():
        yield finding("bootstraps_past_end", **one_update(world, fit, past, 0, "with the terminal state's value added"))
    elif (anywhere := fit.known & (u.end == "anywhere") & ~fit.matches(0) & goes_on).any():
        why = "with the last state's value added"
        yield finding("relies_on_terminal_row", **one_update(world, fit, anywhere, 0, why))


def at_time_limits(targets: Targets, fit: Fit) -> Iterator[Finding]:
    """No action is taken next, so where the target depends on the policy, any value that a policy gives is right."""
    u, world = fit.updates, targets.world
    cut_off, unknown, as_ending = fit.known & (u.end == "truncated"), np.isnan(fit.target), fit.matches(0)
    likely = fit.matches_an_entry if targets.is_sampled else fit.matches(u.next_row.max(axis=1))
    right = fit.right | (unknown & likely)
    stops = cut_off & as_ending & ~right
    if _is_systematic(stops, cut_off & ~(as_ending & right)):
        yield finding("cut_off_as_end", **one_update(world, fit, stops, targets.right_target, "with no bootstrap"))
    other = cut_off & ~as_ending & ~right & ~(unknown & _could_be_its_bootstrap(targets, fit))
    if _is_systematic(other, cut_off):
        evidence = one_update(world, fit, other, targets.right_target)
        yield finding("wrong_update", "its update at a time limit is wrong", **evidence)


def _could_be_its_bootstrap(targets: Targets, fit: Fit) -> np.ndarray:
    rows = fit.updates.next_row
    if any(each.name == "weights_do_not_sum_to_one" for each in targets.findings):
        return np.count_nonzero(rows, axis=1) > 0
    return fit.within_row | fit.matches(rows.argmax(axis=1))


def _is_systematic(wrong: np.ndarray, among: np.ndarray) -> bool:
    """One or two may be a coincidence, or a count that the learner keeps a little differently."""
    return bool(wrong.sum() >= max(3, 0.2 * among.sum()))
