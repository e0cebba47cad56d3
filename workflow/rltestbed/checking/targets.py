"""Which value X the learner bootstraps from in ordinary steps, and whether that is the right one."""

from dataclasses import dataclass, field, replace

import numpy as np

from rltestbed.checking.averages import Average, find_average, ties, without_bootstrap
from rltestbed.checking.choices import SIGNIFICANT, is_best, surely_prefers, surprisal
from rltestbed.checking.evidence import number, one_update
from rltestbed.checking.faults import finding, untested
from rltestbed.checking.fitting import PRECISION, Fit, fit_discount, fit_step_sizes
from rltestbed.checking.history import Updates
from rltestbed.checking.result import LEARNERS, Finding
from rltestbed.checking.settings import DISCOUNT, STEP_SIZE, Settings
from rltestbed.checking.world import World

GUESSES = {  # X, and what to call it
    "q_learning": (lambda u: u.next_row.max(axis=1), "the largest next value"),
    "sarsa": (lambda u: u.entry(u.taken), "the value of the action taken next"),
    "old_action_in_target": (lambda u: u.entry(u.action), "the next state's value for the old action"),
    "argmax_in_target": (lambda u: u.next_row.argmax(axis=1).astype(float), "the best action's number"),
    "smallest": (lambda u: u.next_row.min(axis=1), "the smallest next value"),
    "own_best": (lambda u: u.own_row.max(axis=1), "the largest value of the state that it left"),
    "own_next": (lambda u: replace(u, next_row=u.own_row).entry(u.taken), "Q(s, a′), in the state that it left"),
}


@dataclass
class Targets:
    world: World
    updates: Updates
    learner: str
    settings: Settings
    chooses_well: bool
    findings: list[Finding] = field(default_factory=list)
    fit: Fit | None = None  # of what it does, be that right or wrong
    is_sampled: bool = False  # X is one entry of the next row, drawn by the policy
    average: Average | None = None

    def __post_init__(self) -> None:
        tried = []
        for name in sorted(GUESSES, key=lambda name: name != self.learner):
            target = GUESSES[name][0](self.updates)
            if (discount := fit_discount(self.updates, target)) is not None:
                tried.append(fit := fit_step_sizes(self.updates, target, discount))
                if fit.explains:
                    self._judge_guess(name, fit)
                    return
        closest = max(tried, key=lambda fit: fit.right.sum(), default=None)
        judged = closest.known & self.updates.ordinary if closest else np.zeros(0, bool)
        if closest and judged.sum() >= 30 and closest.matches_an_entry[judged].all():
            self._judge_draw(closest, judged)
        elif average := find_average(self.updates, self.settings.fractions):
            self._judge_average(average)
        else:
            self.findings.append(self._unexplained(closest))

    @property
    def right_target(self) -> np.ndarray:
        """X as the intended learner has it. Where the policy's weights are unknown, it is ε-greedy as measured."""
        u = self.updates
        best, mean = u.next_row.max(axis=1), u.next_row.mean(axis=1)
        if self.learner != "expected_sarsa":
            return np.where(u.taken >= 0, GUESSES[self.learner][0](u), best)
        left = (u.taken >= 0) & ~is_best(u.next_row, u.taken)
        epsilon = min(left.sum() / max(((u.taken >= 0) * (1 - ties(u) / self.world.actions)).sum(), 1), 1)
        return (1 - epsilon) * best + epsilon * mean

    def _add(self, name: str, fit: Fit, among: np.ndarray, why: str, title: str = "") -> None:
        evidence = one_update(self.world, fit, among & self.updates.ordinary & fit.known, self.right_target, why)
        self.findings.append(finding(name, title, **evidence))

    def _is_other(self, name: str, fit: Fit, why: str) -> None:
        self._add("other_learner", fit, fit.right, why, f"this is {LEARNERS[name]}, not {LEARNERS[self.learner]}")

    def _judge_guess(self, name: str, fit: Fit) -> None:
        self.fit, self.is_sampled = fit, name == "sarsa"
        u, why = self.updates, f"from {GUESSES[name][1]}"
        greedy = name == "q_learning" and is_best(u.next_row, u.taken)[u.ordinary & (u.state != u.to)].all()
        if not self._judge_settings(fit) or name == self.learner or (greedy and self.learner == "expected_sarsa"):
            return
        if (u.ordinary & fit.known & ~fit.matches(self.right_target)).sum() < 2:
            title = "its updates are too small, for the table's precision, to tell the learners apart"
            self.findings.append(untested("imprecise", title, "check it once with a larger step size"))
        elif name in LEARNERS:
            self._is_other(name, fit, why)
        elif name.endswith("_in_target"):
            self._add(name, fit, fit.right, why)
        else:
            self._add("wrong_update", fit, fit.right, why, f"it bootstraps {why}")

    def _judge_draw(self, fit: Fit, judged: np.ndarray) -> None:
        u = self.updates
        matches = np.column_stack([fit.matches(column) for column in u.next_row.T])
        self.fit, self.is_sampled = replace(fit, target=np.full(len(u), np.nan)), True
        self._judge_settings(fit)
        why = "from another action's value"
        if self.learner != "sarsa":
            self._add("wrong_update", fit, judged, why, "it bootstraps from the value of the wrong action")
            return
        self._add("next_action_redrawn", fit, judged, why)
        clear = judged & (matches.sum(axis=1) == 1)
        if surely_prefers(matches.argmax(axis=1)[clear], u.own_row[clear], u.next_row[clear]):
            why = "from the action that is best in the state that it left"
            self._add("chooses_from_old_state", fit, clear & is_best(u.own_row, matches.argmax(axis=1)), why)

    def _judge_average(self, average: Average) -> None:
        self.fit, self.average, fit, u = average.fit, average, average.fit, self.updates
        if self.learner != "expected_sarsa":
            self._judge_settings(fit)
            self._is_other("expected_sarsa", fit, "from a weighted mean of the next row")
            return
        if self._weights_are_off(average) or not self._judge_settings(fit):
            return
        judged = fit.right & u.ordinary
        tries, left = judged.sum(), (~is_best(u.next_row, u.taken))[judged].sum()
        weight = float(average.weight_off_best[judged].mean())
        mismatch = max(surprisal(left, tries, weight / 0.8), surprisal(tries - left, tries, 1 - weight * 0.8))
        if weight < -1e-3 or (self.chooses_well and mismatch > SIGNIFICANT):
            why = f"with {weight:.0%} of the weight off the best action, which it leaves {left / tries:.0%} of the time"
            self._add("wrong_update", fit, judged, why, "it averages under a policy that it does not follow")

    def _weights_are_off(self, average: Average) -> bool:
        """Weights with a constant sum look like another discount, so only the code's own discount tells them apart."""
        fit, u, settings = average.fit, self.updates, self.settings
        total = np.full(len(u), fit.discount) if average.total is None else average.total
        named, meant = settings.called(DISCOUNT), None
        if average.total is not None or not settings.holds(fit.discount):
            explores = fit.discount * np.nanmedian(average.epsilon) if average.epsilon is not None else np.nan
            products = [each for each in settings.fractions[::-1] if settings.holds(explores / each)]
            sure = average.total is not None or fit.discount > 1
            meant = named[1] if named else products[0] if products else 1.0 if sure else None
        if meant:
            self.fit = fit = replace(fit, target=fit.target * fit.discount / meant, discount=meant)
            first = fit.right & u.ordinary & (np.abs(total - total[fit.right & u.ordinary][0]) < 1e-6)
            self._add(
                "weights_do_not_sum_to_one", fit, first, f"with weights that sum to {number(total[first][0] / meant)}"
            )
            return True
        outside = u.ordinary & fit.known & (ties(u) > 1) & ~fit.within_row
        if outside.any():
            self._add("weights_do_not_sum_to_one", fit, outside, "as the weights go wrong where best actions tie")
        return bool(outside.any())

    def _judge_settings(self, fit: Fit) -> bool:
        named, step_size = self.settings.called(DISCOUNT), float(np.nanmedian(fit.step_size))
        if fit.discount == 0 and named and named[1] == 0:
            self.findings.append(untested("no_discount", "at a discount of 0 all learners agree", "use one above 0"))
        elif not 0 < fit.discount <= 1:
            title = f"it multiplies the next value by {number(fit.discount)}" if fit.discount else "it never bootstraps"
            meant = replace(fit, discount=named[1] if named and 0 < named[1] <= 1 else 1.0)
            self._add("wrong_update", meant, fit.right, f"as if the discount were {number(fit.discount)}", title)
        elif not 0 < step_size <= 1 + 1e-4:
            meant = replace(fit, step_size=np.minimum(np.abs(fit.step_size), 1))
            title = f"it moves {'away from' if step_size < 0 else 'past'} its target"
            self._add("wrong_update", meant, fit.right, f"by a step size of {number(step_size)}", title)
        else:
            if named and not any(abs(fit.discount - each) < 1e-3 for _, each in self.settings.all_called(DISCOUNT)):
                evidence = f"{named[0]} is {number(named[1])}, but the updates discount by {number(fit.discount)}"
                self.findings.append(finding("other_discount", evidence=evidence))
            return True
        return False

    def _unexplained(self, closest: Fit | None) -> Finding:
        u, target = self.updates, self.right_target
        if self._could_be_right([*self.settings.fractions, *([closest.discount] if closest else [])]):
            title = "each update could be right, but the step size or the policy varies in a way that is not known"
            return untested("irregular", title, "check it once with a constant step size and a constant ε")
        why = ""
        terms = np.column_stack([u.old, u.reward, target])[u.ordinary]
        found = u.new[u.ordinary]
        weights = np.linalg.lstsq(terms, found)[0]
        if np.allclose(terms @ weights, found, rtol=1e-4, atol=1e-6) and len(found) > 10:
            why = "by the rule {} × Q(s, a) + {} × reward + {} × next value".format(*map(number, weights.round(6)))
        if not (closest and closest.discount > 0 and closest.right[u.ordinary].mean() > 0.5):
            step_size, discount = self.settings.called(STEP_SIZE), self.settings.called(DISCOUNT)
            plain = without_bootstrap(u).step_size
            guess = np.nanmedian(plain) if np.isfinite(plain).any() else min(abs(weights[1]), 1)
            step_sizes, none = np.full(len(u), step_size[1] if step_size else guess), np.zeros(len(u))
            closest = Fit(u, target, discount[1] if discount else 1.0, step_sizes, none, none > 0)
        wrong = u.ordinary & closest.known & ~closest.matches(target)
        return finding("wrong_update", **one_update(self.world, closest, wrong, target, why))

    def _could_be_right(self, discounts: list[float]) -> bool:
        """Whether each update goes part of the way to its target, by a share that does not depend on its reward."""
        u = self.updates[self.updates.ordinary]
        low, high = u.next_row.min(axis=1), u.next_row.max(axis=1)
        if self.learner != "expected_sarsa":
            low = high = GUESSES[self.learner][0](u)
        change = u.new - u.old
        for discount in discounts:
            least, most = (u.reward + discount * target - u.old for target in (low, high))
            slack = u.noise + PRECISION * (np.abs(least) + np.abs(u.old))
            if ((np.minimum(least, 0) - slack <= change) & (change <= np.maximum(most, 0) + slack)).all():
                shares = (change / most).argsort().argsort()
                correlations = [np.corrcoef(shares, each)[0, 1] for each in (u.reward, np.abs(u.reward))]
                z_score = np.abs(correlations).max() * len(u) ** 0.5
                is_independent = self.learner == "expected_sarsa" or not z_score > 6
                if is_independent and (change[np.abs(most) > 1e4 * slack] != 0).all():
                    return True
        return False
