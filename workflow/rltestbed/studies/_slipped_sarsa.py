"""Whether one slip in SARSA explains the article's published values."""

import numpy as np

from rltestbed.config.experiment import Experiment
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.report.markdown import listed, table
from rltestbed.studies._article import LEARNERS, PAIRS, PUBLISHED, cells, pair_order

EPSILON_OF = {"softmax": 0.0, "ε = 0": 0.0, "ε = 0.25": 0.25}  # it gives no temperature, so softmax is taken as greedy


def slipped_sarsa(experiment: Experiment, epsilon: float, slipped: bool = True) -> np.ndarray:
    """ε-greedy SARSA's fixed point if it draws its next action from the row of the state that it is leaving:

    Q(s, a) = r + γ·Σ P(s' | s, a)·Σ π(a' | s)·Q(s', a'), where correct SARSA has π(a' | s').
    """
    model, order, discount = model_of(experiment.table), pair_order(experiment), experiment.protocol.discount
    states = model.table.state_of_pair[order[::2]]
    rewards, chances = (
        model.rewards[order].reshape(2, 2),
        model.transitions.toarray()[order][:, states].reshape(2, 2, 2),
    )
    q = optimum(experiment.table, discount).q[order].reshape(2, 2)
    for _ in range(10_000):
        greedy = q == q.max(axis=1, keepdims=True)
        policy = (1 - epsilon) * greedy / greedy.sum(axis=1, keepdims=True) + epsilon / 2
        last, q = (
            q,
            rewards + discount * np.einsum("sat,sb,tb->sa" if slipped else "sat,tb,tb->sa", chances, policy, q),
        )
        if np.abs(q - last).max() < 1e-10:
            return q.ravel()
    return np.full(4, np.nan)


def is_it_a_bug(experiment: Experiment) -> str:
    published = {who: np.array([PUBLISHED[who, rule] for rule in EPSILON_OF]) for who in LEARNERS}
    slipped, correct = (
        np.array([slipped_sarsa(experiment, e, slip) for e in EPSILON_OF.values()]) for slip in (True, False)
    )
    best = optimum(experiment.table, experiment.protocol.discount).q[pair_order(experiment)]
    fits = {
        "Published SARSA against correct SARSA": published["sarsa"] - correct,
        "Published SARSA against SARSA with the slip": published["sarsa"] - slipped,
        "Published Q-learning against Q\\*": published["q_learning"] - best,
    }
    rms = [float(np.sqrt(np.square(gap).mean())) for gap in fits.values()]
    greedy = {who: np.reshape(PUBLISHED[who, "ε = 0"], (2, 2)).max(axis=1) for who in LEARNERS}
    apart = listed(f"{gap:.1f}" for gap in greedy["q_learning"] - greedy["sarsa"])
    reading = (
        "The slip fits far better. It could also explain how ε = 0 learned values for actions that it should never "
        "take: if both learners chose from the wrong row, Q-learning's target would be immune, and its values right."
        if rms[1] < rms[0] / 3
        else "On the problem as configured here, the slip does not fit clearly better."
    )
    points = [
        [f"With the slip, {rule}", *cells(q)] for rule, q in zip(EPSILON_OF, slipped, strict=True) if rule != "softmax"
    ]
    return "\n\n".join(
        [
            "### Is the published SARSA a bug?",
            "Very probably. At ε = 0 both published learners have the same greedy policy, so in *any* MDP their "
            f"converged values for its two actions must agree. The published values are {apart} apart.",
            "Suppose that the next action is drawn from the row of the state being left, rather than the state "
            "being entered. That slip has fixed points of its own:",
            table(["Exact", *map(", ".join, PAIRS)], points),
            table(["Twelve values, with softmax taken as greedy", "RMS distance"], zip(fits, cells(rms), strict=True)),
            f"{reading} Take this as a likely cause, not a finding: the reconstruction was fitted under this very "
            "hypothesis, and a similar slip fits about as well.",
        ]
    )
