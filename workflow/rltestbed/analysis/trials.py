"""Holds a user's learner or algorithm to the limit that it declares, on small problems that are solved exactly."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.algorithm import Algorithm
from rltestbed.agents.estimator import Estimator
from rltestbed.agents.exploration.epsilon_greedy import EpsilonGreedy
from rltestbed.agents.learner import Learner
from rltestbed.agents.mdp_agent import MdpAgent
from rltestbed.analysis.check_problems import Ladder, Loops
from rltestbed.analysis.convergence import Check, convergence
from rltestbed.analysis.long_run import declared_limit, used_by_optimal_play
from rltestbed.core.numbers import counted
from rltestbed.environments.environment import Mdp
from rltestbed.exact.fixed_points import fixed_points
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.simulation.job import Job, Setup
from rltestbed.simulation.protocol import Protocol
from rltestbed.simulation.run import run_job
from rltestbed.simulation.runfile import Columns, RunFile

RUNS, LENGTHS, UNCOMPILED_LENGTHS = 20, (1250, 10_000, 80_000, 640_000), (400, 3200, 25_600)
LEARNER_TOLERANCE, ALGORITHM_TOLERANCE, UNCOMPILED_TOLERANCE = 0.01, 0.02, 0.05  # shares of the largest exact value
EPSILON, STEP_SIZE = 0.6, {"start": 1, "power": 0.75}
AMPLE_VISITS = 100
LIMITS = {False: "Q*", True: "its own policy's values"}  # by `on_policy`


class Trial:
    """One agent on one problem, in ever longer runs."""

    def __init__(
        self, agent: Algorithm, problem: Mdp, compiled: bool, discount: float, cut_off: int, staged: bool = False
    ):
        keys: dict[str, Any] = {"length": 1, "runs": RUNS, "final_fraction": 0.1, "record_runs": 0}
        horizon = cut_off if staged else 0
        protocol = Protocol(episodic=staged, discount=discount, cut_off=cut_off, horizon=horizon, **keys)
        self.setup = Setup(problem, agent, protocol, compiled=compiled)
        self.model, self.discount = model_of(self.setup.table), discount
        self.lengths = LENGTHS if compiled else UNCOMPILED_LENGTHS
        self.share = LEARNER_TOLERANCE if isinstance(agent, Agent) else ALGORITHM_TOLERANCE
        self.share = self.share if compiled else UNCOMPILED_TOLERANCE
        self.optimum = optimum(self.model.table, discount)

    def lengthen(self) -> Iterator[Columns]:
        """The runs at each length in turn. The latest are kept as `runs`, and their length in words as `after`."""
        for steps in self.lengths:
            protocol = replace(self.setup.protocol, length=steps // max(self.setup.protocol.horizon, 1))
            self.after = f"After {protocol.length:,} {'episodes' if protocol.episodic else 'steps'} on a test problem"
            run_job(Job(replace(self.setup, protocol=protocol), seed=0), file := io.BytesIO())
            (self.runs,) = RunFile(file).runs()
            yield self.runs

    def judge(self, errors: Callable[[Columns], np.ndarray], tolerance: float, shown: Callable[[int], str]) -> Check:
        # An algorithm may wait for many tries before it learns, as R-max does, so it gets the longest runs.
        patience = 3 if isinstance(self.setup.agent, Agent) else len(self.lengths)
        outcome, worst = convergence(map(errors, self.lengthen()), tolerance, patience)
        evidence = f"{self.after}, {shown(worst)}"
        return {
            "reached": Check("passes", ""),
            "missed": Check("fails", f"{evidence}. It has stopped closing that gap."),
            "overflow": Check("fails", f"{self.after}, its values are not finite."),
            "still closing": Check("untested", f"{evidence}. It has not settled, so it may only be slow."),
            "borderline": Check("untested", f"{evidence}, which is too near the tolerance, or too noisy, to tell."),
        }[outcome]

    def judge_values(self, target: np.ndarray) -> Check:
        tolerance = self.share * np.abs(target).max()
        return self.judge(lambda runs: runs["q"] - target, tolerance, lambda pair: self.value(pair, target))

    def value(self, pair: int, target: np.ndarray) -> str:
        state, action = self.model.table.pair_names[pair]
        return f"Q({state}, {action}) is {self.runs['q'][:, pair].mean():.3g} and should be {target[pair]:.3g}"

    def limit(self, on_policy: bool) -> np.ndarray:
        def epsilon_greedy(q: np.ndarray) -> np.ndarray:
            return (1 - EPSILON) * self.model.evenly(self.model.is_best(q)) + EPSILON * self.model.uniform()

        return fixed_points(self.model, epsilon_greedy, self.discount, True)[0] if on_policy else self.optimum.q

    def resembles(self, values: np.ndarray) -> bool:
        return bool(np.abs(self.runs["q"].mean(axis=0) - values).max() < 2 * self.share * np.abs(values).max())


def check_learner(setup: Setup) -> Check:
    """The experiment's rule and step size give way to ones under which a correct learner is sure to converge."""
    learner = setup.agent.learner if isinstance(setup.agent, Agent) else None
    assert learner is not None
    rule, estimator = EpsilonGreedy.parse({"epsilon": EPSILON}), Estimator.parse({"step_size": STEP_SIZE})
    agent = MdpAgent.model_construct(rule=rule, estimator=estimator, learner=learner, warmup_pulls=0)
    trials = [Trial(agent, Loops(), setup.compiled, discount=0.8, cut_off=4)]
    if learner.on_policy is None:
        return _undeclared(trials[0])
    if not learner.assumes_determinism:
        trials.append(Trial(agent, Loops(slip=0.25, noise=0.5), setup.compiled, discount=0.6, cut_off=3))
    limit, checks = LIMITS[learner.on_policy], []
    for trial in trials:
        checks.append(check := trial.judge_values(trial.limit(learner.on_policy)))
        if check.verdict == "fails":
            hint = _likely_cause(trial, checks[:-1]) or _default_limit_hint(type(learner))
            return Check("fails", f"It does not learn {limit}. {check.detail}{hint}")
    if undecided := [check for check in checks if check.verdict == "untested"]:
        return undecided[0]
    problems = "a deterministic test problem" if len(trials) == 1 else "a deterministic and a stochastic test problem"
    return Check("passes", f"It learns {limit} to within {trial.share:.0%} on {problems}, with endings and cut-offs.")


def _undeclared(trial: Trial) -> Check:
    trial.judge_values(trial.optimum.q)
    for on_policy, limit in LIMITS.items():
        if trial.resembles(trial.limit(on_policy)):
            advice = f"It seems to aim at {limit}: set on_policy = {on_policy} to have that tested."
            return Check("untested", f"It declares no limit. {advice}")
    advice = "If it should learn one, set on_policy = False or True."
    return Check("untested", f"It declares no limit, and did not reach {' or '.join(LIMITS.values())}. {advice}")


def _default_limit_hint(learner: type[Learner]) -> str:
    if next(cls for cls in learner.__mro__ if "on_policy" in vars(cls)) is not Learner:
        return ""
    return " Q* is the default limit: on_policy = True declares its own policy's values, and None no limit."


def _likely_cause(trial: Trial, earlier: list[Check]) -> str:
    if trial.resembles(trial.model.rewards):
        return " Its values are the immediate rewards, so it does not bootstrap."
    for on_policy, limit in LIMITS.items():
        if not earlier and trial.resembles(trial.limit(on_policy)):
            return f" It learns {limit} instead, as a learner with on_policy = {on_policy} should."
    if earlier and earlier[0].verdict == "passes":
        return " That problem is stochastic. It passed on a deterministic one, with another discount."
    return ""


def check_algorithm(setup: Setup) -> Check:
    """It keeps its settings. So the problem is deterministic, where even a constant step size converges."""
    agent = setup.agent
    if declared_limit(agent) is None:
        return Check("untested", "It declares no limit. If it should reach the optimum, set converges_to = 'optimal'.")
    staged = setup.protocol.horizon > 0
    trial = Trial(agent, Ladder(), setup.compiled, setup.protocol.discount, cut_off=3 if staged else 2, staged=staged)
    model, best = trial.model, trial.optimum
    state_of, used = model.table.state_of_pair, used_by_optimal_play(model, best)
    in_used_state = (model.total(used) > 0)[state_of]

    def optimal_share(runs: Columns) -> np.ndarray:
        return (model.total(runs["visits"] * used) / np.maximum(model.total(runs["visits"]), 1))[:, state_of]

    def errors(runs: Columns) -> np.ndarray:
        """Optimal play's pairs must reach V*, and the other pairs of its states must not stay above it."""
        if "q" not in runs:
            return np.maximum(0.5 - optimal_share(runs), 0) * used
        excess = runs["q"] - best.v[state_of]
        return np.where(used, excess, np.where(in_used_state, np.maximum(excess, 0), 0))

    def shown(pair: int) -> str:
        if "q" in trial.runs:
            return trial.value(pair, best.q)
        share = optimal_share(trial.runs)[:, pair].mean()
        return f"{share:.0%} of its choices in state {model.table.pair_names[pair][0]} were optimal"

    check = trial.judge(errors, trial.share * best.v.max(), shown)
    if check.verdict == "passes":
        what = f"optimal play's values to within {trial.share:.0%}" if "q" in trial.runs else "to play optimally"
        return Check("passes", f"With its own settings it learns {what} on a deterministic test problem.")
    if (least := trial.runs["visits"][:, used].min()) < AMPLE_VISITS and not trial.runs["overflowed"].any():
        cause = f"one run had taken an optimal action {counted(least, 'time')}"
        return Check("untested", f"With these settings it explores too little to be judged. {trial.after}, {cause}.")
    if "q" not in trial.runs:
        advice = "Choices alone cannot tell a slow algorithm from a faulty one: define its values method."
        return Check("untested", f"{trial.after}, {shown(int(errors(trial.runs).mean(axis=0).argmax()))}. {advice}")
    return Check("fails", f"It does not reach the optimum. {check.detail}") if check.verdict == "fails" else check
