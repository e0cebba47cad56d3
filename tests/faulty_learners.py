"""Faulty learners: a right one, and the edits that break it."""

LOOP = """
import random
from collections import defaultdict

import numpy as np


def pick(row, epsilon):
    if random.random() < epsilon:
        return random.randrange(len(row))
    return random.choice([a for a, value in enumerate(row) if value == max(row)])


def expectation(row, epsilon):
    p = np.full(len(row), epsilon / len(row))
    p[np.argmax(row)] += 1 - epsilon
    return p @ row


def train(env, episodes=500, alpha=0.1, gamma=0.9, epsilon=0.2):
    Q, N = np.zeros((16, 4)), np.zeros((16, 4))
    for episode in range(episodes):
        s, _ = env.reset()
        a = pick(Q[s], epsilon)
        while True:
            s2, r, terminated, truncated, _ = env.step(a)
            done = terminated or truncated
            N[s][a] += 1
            a2 = pick(Q[s2], epsilon)
            target = r if terminated else r + gamma * BOOTSTRAP
            Q[s][a] += alpha * (target - Q[s][a])
            if done:
                break
            s, a = s2, a2
    return Q
"""
BOOTSTRAPS = {"sarsa": "Q[s2][a2]", "q_learning": "max(Q[s2])", "expected_sarsa": "expectation(Q[s2], epsilon)"}


def source(learner, *edits):
    text = LOOP
    for old, new in edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text.replace("BOOTSTRAP", BOOTSTRAPS[learner])


def table(text):
    return "Q, N = np.zeros((16, 4)),", f"Q, N = {text},"


def bootstrap(text):
    return "BOOTSTRAP", text


def update(text):
    return "Q[s][a] += alpha * (target - Q[s][a])", text


def each_episode(text):
    return "s, _ = env.reset()", f"s, _ = env.reset()\n        {text}"


OLD_STATE = "a2 = pick(Q[s2]", "a2 = pick(Q[s]"
REDRAWN = "s, a = s2, a2", "s, a = s2, pick(Q[s2], epsilon)"
DONE = "r if terminated", "r if done"
UNMASKED = "r if terminated else ", ""
RUNS_ON = "if done:", "if terminated:"
LEAVES_EARLY = "N[s][a] += 1", "if done:\n                break"
ONE_OVER_N = update("Q[s][a] += (target - Q[s][a]) / N[s][a]")
ALPHA_DECAYS, EPSILON_DECAYS = each_episode("alpha *= 0.99"), each_episode("epsilon *= 0.98")
SHORT_WEIGHT = "+= 1 - epsilon", "= 1 - epsilon"
SARSA, Q, EXPECTED = "sarsa", "q_learning", "expected_sarsa"

FAULTY = {  # what it is meant to be, its faults, and the edits
    "q_learning as sarsa": (SARSA, "other_learner", bootstrap(BOOTSTRAPS[Q])),
    "expected as sarsa": (SARSA, "other_learner", bootstrap(BOOTSTRAPS[EXPECTED])),
    "sarsa as q_learning": (Q, "other_learner", bootstrap(BOOTSTRAPS[SARSA]), ONE_OVER_N),
    "q_learning as expected": (EXPECTED, "other_learner", bootstrap(BOOTSTRAPS[Q])),
    "sarsa as expected": (EXPECTED, "other_learner", bootstrap(BOOTSTRAPS[SARSA])),
    "redrawn": (SARSA, "next_action_redrawn", REDRAWN),
    "redrawn, rarely exploring": (SARSA, "next_action_redrawn", REDRAWN, ("epsilon=0.2", "epsilon=0.02")),
    "redrawn, always exploring": (SARSA, "next_action_redrawn", REDRAWN, ("epsilon=0.2", "epsilon=1"), ALPHA_DECAYS),
    "old state": (SARSA, "chooses_from_old_state", OLD_STATE),
    "old state in q_learning": (Q, "chooses_from_old_state", OLD_STATE, table("np.random.rand(16, 4)")),
    "old state behind a slow decay": (
        SARSA,
        "chooses_from_old_state",
        OLD_STATE,
        ("episodes=500", "episodes=10_000"),
        each_episode("epsilon = 1 - episode / episodes"),
    ),
    "old state in the target only": (SARSA, "chooses_from_old_state next_action_redrawn", OLD_STATE, REDRAWN),
    "old action": (SARSA, "old_action_in_target", bootstrap("Q[s2][a]")),
    "argmax": (Q, "argmax_in_target", bootstrap("np.argmax(Q[s2])")),
    "short weights": (EXPECTED, "weights_do_not_sum_to_one", SHORT_WEIGHT),
    "short weights, decaying": (EXPECTED, "weights_do_not_sum_to_one", SHORT_WEIGHT, EPSILON_DECAYS),
    "full weight on each tie": (EXPECTED, "weights_do_not_sum_to_one", ("p[np.argmax(row)]", "p[row == max(row)]")),
    "past the end": (SARSA, "bootstraps_past_end", UNMASKED, table("np.random.rand(16, 4)")),
    "past the end, optimistic": (EXPECTED, "bootstraps_past_end", UNMASKED, table("np.ones((16, 4))")),
    "done": (SARSA, "cut_off_as_end", DONE),
    "done, 1/n": (Q, "cut_off_as_end", DONE, ONE_OVER_N),
    "done, expected": (EXPECTED, "cut_off_as_end", DONE, EPSILON_DECAYS),
    "runs on": (Q, "ignores_cut_off", RUNS_ON),
    "leaves early": (SARSA, "skips_last_update", LEAVES_EARLY),
    "stays": (Q, "state_not_advanced", ("s, a = s2, a2", "a = a2")),
    "integers": (Q, "integer_table", table("np.full((16, 4), 0)")),
    "rounded": (SARSA, "integer_table", update("Q[s][a] = round(Q[s][a] + alpha * (target - Q[s][a]), 1)")),
    "one row": (SARSA, "shared_rows", table("[[0.0] * 4] * 16")),
    "one row in a dict": (Q, "shared_rows", table("dict.fromkeys(range(16), np.zeros(4))")),
    "no bootstrap": (SARSA, "wrong_update", bootstrap("0")),
    "smallest": (Q, "wrong_update", bootstrap("min(Q[s2])")),
    "own row": (Q, "wrong_update", bootstrap("max(Q[s])")),
    "never below 0": (Q, "wrong_update", bootstrap("max(0, *Q[s2])")),
    "plain mean": (EXPECTED, "wrong_update", bootstrap("np.mean(Q[s2])")),
    "nothing subtracted": (SARSA, "wrong_update", update("Q[s][a] += alpha * target")),
    "overwritten": (Q, "wrong_update", update("Q[s][a] = alpha * (target - Q[s][a])")),
    "wrong sign": (Q, "wrong_update", update("Q[s][a] -= alpha * (target - Q[s][a])")),
    "bracket": (Q, "wrong_update", update("Q[s][a] += alpha * (r + gamma * (max(Q[s2]) - Q[s][a]))")),
    "clipped": (SARSA, "wrong_update", update("Q[s][a] += alpha * np.clip(target - Q[s][a], -1, 1)")),
    "wrong entry": (SARSA, "wrong_update", update("Q[s][a2] += alpha * (target - Q[s][a2])")),
    "last reward lost": (Q, "wrong_update", ("r if terminated", "0.5 if terminated")),
    "forgets": (Q, "wrong_update", each_episode("Q = np.zeros((16, 4))")),
    "seeks the worst": (Q, "wrong_update", ("value == max(row)", "value == min(row)")),
    "three at once": (
        SARSA,
        "chooses_from_old_state cut_off_as_end other_learner",
        OLD_STATE,
        DONE,
        bootstrap("max(Q[s2])"),
    ),
    "four at once": (
        SARSA,
        "bootstraps_past_end ignores_cut_off old_action_in_target chooses_from_old_state",
        *(UNMASKED, RUNS_ON, OLD_STATE, ALPHA_DECAYS, table("np.ones((16, 4))"), bootstrap("Q[s2][a]")),
    ),
    "integers and more": (Q, "integer_table cut_off_as_end", table("np.zeros((16, 4), int)"), DONE),
}
