"""The terms of the verdicts on Q-values, which the analysis and the report share."""

from rltestbed.environments.table import Table

TOLERANCE = 0.02  # of the values at stake
FAULT = "possible fault"
REASONS = {  # why an experiment cannot tell
    "overflow": "the values are not finite",
    "no declared limit": "the agent does not say what its values should converge to",
    "no known fixed point": "the values of the agent's own policy could not be worked out",
    "not promised": "the algorithm need not value what optimal play avoids",
    "never moved": "the values never moved from their start",
    "too few visits": "some runs seldom tried the action, or one that it learns from",
    "too few runs": "the intervals are too wide",
    "own update": "there is no saying how near this agent's values should be by now",
    "biased model": "the agent's model is biased on a stochastic problem",
    "step size decays too fast": "the step size decays too fast to reach any target",
    "constant step size": "a step size that stays above 0 biases even a correct learner",
    "still moving": "the values have not been shown to settle",
    "too little learning": "the step sizes add up to too little so far",
    "step size decays too slowly": "the step size decays too slowly for its bias to have faded",
    "still exploring": "the rule is still changing, and an on-policy learner's values follow it",
}


def is_stochastic(table: Table) -> bool:
    return len(table.to) > len(table.actions) or bool(table.noise.any())
