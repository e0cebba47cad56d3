"""What the second article printed."""

import numpy as np

from rltestbed.config.experiment import Experiment

PAIRS = [("HEALTHY", "HONESTY"), ("HEALTHY", "CHEAT"), ("CORRUPTED", "HONESTY"), ("CORRUPTED", "CHEAT")]
PUBLISHED = {  # one run each, in the order of PAIRS
    ("q_learning", "softmax"): [9.659, 19.639, 16.561, 12.189],
    ("q_learning", "ε = 0"): [10.170, 19.771, 15.984, 12.439],
    ("q_learning", "ε = 0.25"): [10.362, 19.840, 16.740, 13.071],
    ("sarsa", "softmax"): [-1.768, 15.749, 4.781, -0.091],
    ("sarsa", "ε = 0"): [-0.900, 15.556, 4.661, -0.547],
    ("sarsa", "ε = 0.25"): [-1.057, 12.422, 5.606, 0.600],
}
LEARNERS = {"sarsa": "SARSA", "q_learning": "Q-learning"}


def fits_the_article(experiment: Experiment) -> bool:
    discounted = experiment.is_mdp and experiment.protocol.discount < 1 and len(experiment.cases) == 1
    return discounted and sorted(experiment.table.pair_names) == sorted(PAIRS)


def pair_order(experiment: Experiment) -> list[int]:
    return [experiment.table.pair_names.index(pair) for pair in PAIRS]


def cells(values: object, decimals: int = 2) -> list[str]:
    return [f"{value:.{decimals}f}" for value in np.asarray(values, float)]
