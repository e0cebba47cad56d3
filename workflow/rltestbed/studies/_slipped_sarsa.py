"""Whether one slip in SARSA explains the article's published values."""

import numpy as np

from rltestbed.config.experiment import Experiment
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.report.markdown import blocks, listed, table
from rltestbed.studies._article import LEARNERS, PAIRS, PUBLISHED, cells, pair_order

EPSILON_OF = {"softmax": 0.0, "ε = 0": 0.0, "ε = 0.25": 0.25}  # it gives no temperature, so softmax is taken as greedy


def slipped_sarsa(experiment: Experiment, epsilon: float, slipped: bool = True) -> np.ndarray:
    """ε-greedy SARSA's fixed point if it draws its next action from the row of the state that it is leaving:

    Q(s, a) = r + γ·Σ P(s' | s, a)·Σ π(a' | s)·Q(s', a'), where correct SARSA has π(a' | s').
    """
    model, order, discount = model_of(experiment.table), pair_order(experiment), experiment.protocol.discount
    states = model.table.state_of_pair[order[::2]]
    rewards = model.rewards[order].reshape(2, 2)
    chances = model.transitions.toarray()[order][:, states].reshape(2, 2, 2)
    q = optimum(experiment.table, discount).q[order].reshape(2, 2)
    for _ in range(10_000):
        greedy = q == q.max(axis=1, keepdims=True)
        policy = (1 - epsilon) * greedy / greedy.sum(axis=1, keepdims=True) + epsilon / 2
        next_values = np.einsum("sat,sb,tb->sa" if slipped else "sat,tb,tb->sa", chances, policy, q)
        last, q = q, rewards + discount * next_values
        if np.abs(q - last).max() < 1e-10:
            return q.ravel()
    return np.full(4, np.nan)


def is_it_a_bug(experiment: Experiment) -> str:
    """The first argument needs only the published values. The second needs the reconstructed problem."""
    greedy = {who: np.reshape(PUBLISHED[who, "ε = 0"], (2, 2)).max(axis=1) for who in LEARNERS}
    apart = listed(f"{gap:.1f}" for gap in greedy["q_learning"] - greedy["sarsa"])
    published = np.array([PUBLISHED["sarsa", rule] for rule in EPSILON_OF])
    slipped, correct = (
        np.array([slipped_sarsa(experiment, epsilon, slip) for epsilon in EPSILON_OF.values()])
        for slip in (True, False)
    )
    misfit, correct_misfit = _rms(published - slipped), _rms(published - correct)
    slip = "choosing the next action from the state being left, not the state being entered"
    cause = (
        f"The likely slip is {slip}. The {published.size} published values lie {misfit:.1f} from that slip's exact "
        f"values, and {correct_misfit:.1f} from correct SARSA's (root mean square). That is no proof: the "
        "article does not print its problem, ours was fitted to its values under this very hypothesis, and a similar "
        "slip fits about as well."
        if misfit < correct_misfit / 3
        else f"One suspect is {slip}, but on the problem as configured here it does not fit clearly better."
    )
    shown = list(EPSILON_OF).index("ε = 0")
    rows = {
        "Published Q-learning": PUBLISHED["q_learning", "ε = 0"],
        "Correct SARSA, exact limit": correct[shown],
        "Published SARSA": published[shown],
        "SARSA with the slip, exact limit": slipped[shown],
    }
    return blocks(
        "**Is the published SARSA a bug? Very probably.** At ε = 0 the article's two learners have the same greedy "
        f"policy, so in any MDP they must converge to the same values for the two actions that it takes. "
        f"They are {apart} apart.",
        cause,
        table(["Q-values at ε = 0", *map(", ".join, PAIRS)], ([name, *cells(q, 1)] for name, q in rows.items())),
    )


def more_on_the_slip(experiment: Experiment) -> str:
    best = optimum(experiment.table, experiment.protocol.discount).q[pair_order(experiment)]
    misfit = _rms(np.array([PUBLISHED["q_learning", rule] for rule in EPSILON_OF]) - best)
    exploring = listed(cells(slipped_sarsa(experiment, EPSILON_OF["ε = 0.25"])))
    return (
        "The fit of the slip takes softmax as greedy, as the article gives no temperature. At ε = 0.25 the slip's "
        f"exact values are {exploring}, in the table's order. The published Q-learning lies {misfit:.1f} from Q\\*. "
        "The slip could also explain how ε = 0 learned values for actions that it should never take: if both "
        "learners chose from the wrong row, Q-learning's target would be immune, and its values right."
    )


def _rms(gaps: np.ndarray) -> float:
    return float(np.sqrt(np.square(gaps).mean()))
