"""Why a Q-value is not at its fixed point. A fault is suspected only when no innocent reason applies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.analysis.statistics import Moments
from rltestbed.exact.model import Model, reachable
from rltestbed.exact.policies import policy_values
from rltestbed.simulation.long_run import aims_at_optimum

FEW_VISITS, TOO_MANY_RUNS = 30, 0.02
FAULT = "possible fault"
REASONS = {
    "too few visits": f"{TOO_MANY_RUNS:.0%} of the runs or more tried the pair, or one that it learns from, fewer than "
    f"{FEW_VISITS} times. So even a pair with many visits can have this reason. It is no fault of the update",
    "constant step size": "convergence is not expected. The estimates keep moving, which biases even a correct learner",
    "still moving": "the second half of the run does not show that the values have settled. A longer run would tell",
    "still exploring": "the rule becomes greedy only in the limit, and an on-policy learner values the exploring too",
    "step size decays too fast": "with a power above 1 the steps add up to too little to reach any target",
    "step size decays too slowly": "with a power of 0.5 or less the noise fades slowly, and so does its bias",
    "too little learning": "the step sizes have not yet added up to enough to close the gap. A longer run would tell",
    "too few runs": "the interval is too wide to tell",
    "no known fixed point": "the rule gives no probabilities, or the solver found no solution under it",
    "overflow": "the values are not finite",
    FAULT: "the step size decays and the well-visited values have settled, yet they are wrong",
}
SURELY_MOVING, PERHAPS_MOVING = 0.03, 0.1  # the most movement, as a share of the gap, that each test asks for


@dataclass
class Evidence:
    """Each array has a number for each pair."""

    model: Model
    agent: Agent
    discount: float
    mean: np.ndarray
    target: np.ndarray
    sources: np.ndarray  # the policy whose pairs' values enter the targets
    visits: np.ndarray
    movement: Moments  # in the second half of the run
    starved: np.ndarray
    outside: np.ndarray  # whether the whole interval is outside the tolerance

    def reasons(self, matches: np.ndarray) -> np.ndarray:
        reasons = np.where(matches, "", FAULT).astype(object)
        for applies, reason in self._innocent_reasons():
            reasons[applies & (reasons == FAULT)] = reason
            if FAULT not in reasons:  # the later ones take a solve
                break
        return reasons.astype(str)

    def _innocent_reasons(self) -> Iterator[tuple[np.ndarray | bool, str]]:
        """The likeliest first."""
        agent, gap, power = self.agent, np.abs(self.mean - self.target), self.agent.estimator.step_size.power
        yield ~np.isfinite(self.mean), "overflow"
        yield np.isnan(self.target), "no known fixed point"
        yield self.starved, "too few visits"
        yield ~self.outside, "too few runs"
        yield power > 1, "step size decays too fast"
        total_closing, late_closing = self._closing()
        moved, margin = np.abs(self.movement.mean), self.movement.half_width()
        yield moved - margin > gap * np.minimum(late_closing, SURELY_MOVING), "still moving"
        leads_to_starved = self._leads_to_starved()
        yield leads_to_starved & aims_at_optimum(agent), "too few visits"  # a soft policy leads to every pair
        yield power == 0, "constant step size"
        yield leads_to_starved, "too few visits"
        first_gap = np.abs(agent.estimator.initial_value - self.target).max()
        yield first_gap * np.exp(-total_closing) > gap / 2, "too little learning"
        yield power <= 0.5, "step size decays too slowly"
        yield bool(agent.learner and agent.learner.on_policy) and agent.rule.greedy_in_the_limit(), "still exploring"
        yield moved + margin > gap * np.minimum(late_closing, PERHAPS_MOVING), "still moving"

    def _leads_to_starved(self) -> np.ndarray:
        """Whether a pair bootstraps from a starved one, through any number of others."""
        model = self.model
        graph = model.mixer(self.sources) @ model.transitions
        upstream = reachable(graph.T, model.total(self.starved & (self.sources > 0)) > 0)
        return model.transitions @ upstream > 0

    def _closing(self) -> tuple[np.ndarray, np.ndarray]:
        """A correct learner's gap shrinks like exp(-Σα / H), where H is how many steps its values look ahead.

        This gives that exponent for each pair, over the whole run and over its second half.
        """
        start, power = self.agent.estimator.step_size.start, self.agent.estimator.step_size.power
        ahead = np.abs(policy_values(self.model, self.sources, self.discount, np.ones(self.model.pairs))).max()
        least_visited = np.min(self.visits, where=~self.starved & (self.sources >= 0.01), initial=np.inf)
        n = np.maximum(np.minimum(self.visits, least_visited), 1)
        total = start * (1 + (np.log(n) if power == 1 else (n ** (1 - power) - 1) / (1 - power)))
        return total / ahead, start * n ** (1 - power) / 2 / ahead
