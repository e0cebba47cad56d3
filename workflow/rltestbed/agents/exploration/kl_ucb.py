import math

from rltestbed.agents.rule import IndexRule
from rltestbed.agents.state import State

ALMOST_ONE = 1 - 1e-12


class KullbackLeiblerUcb(IndexRule):
    """The arm with the largest q such that n·kl(mean, q) ≤ ln t (Garivier and Cappé, 2011)."""

    name = "kl_ucb"
    bandits_only = True
    needs_binary_rewards = True
    takes_estimator = False
    tries_every_action_first = True

    def per_action(self) -> dict[str, float]:
        return {"entropy": 0.0}

    def per_state(self) -> dict[str, float]:
        return {"last_choice": 0.0}

    def after_update(self, state: State, action: int, reward: float) -> None:
        p = state.q[action]
        state.entropy[action] = -p * math.log(p) - (1 - p) * math.log(1 - p) if 0 < p < 1 else 0.0
        state.last_choice = action

    def scores(self, state: State) -> None:
        """Solve for the last arm's bound, and then only for arms that can reach the best so far. The rest score 0."""
        log_t, leader = math.log(state.t), int(state.last_choice)
        bar = upper_bound(state.q[leader], state.entropy[leader], state.n[leader], log_t)
        log_bar, log_rest = log_odds_terms(bar)
        for a in range(state.k):
            p, entropy, n = state.q[a], state.entropy[a], state.n[a]
            if p == state.q[leader] and n == state.n[leader]:
                state.score[a] = bar
            elif p < bar and n * (-p * log_bar - (1 - p) * log_rest - entropy) > log_t + 1e-6:
                state.score[a] = 0.0
            else:
                state.score[a] = upper_bound(p, entropy, n, log_t)
                if state.score[a] > bar:
                    leader, bar = a, state.score[a]
                    log_bar, log_rest = log_odds_terms(bar)


def log_odds_terms(q: float) -> tuple[float, float]:
    return math.log(min(q, ALMOST_ONE)), math.log(1 - min(q, ALMOST_ONE))


def upper_bound(p: float, entropy: float, n: float, log_t: float) -> float:
    """The root of kl(p, q) = ln t / n above p, by Newton's method, which descends to it from any q beyond."""
    if n == 0:
        return math.inf
    if p == 1:
        return 1.0
    allowed = log_t / n
    q = p + allowed + math.sqrt(allowed * (allowed + 2 * p))  # as kl(p, q) ≥ (q - p)² / 2q
    q = min(q, p + math.sqrt(allowed / 2), ALMOST_ONE)  # Pinsker's inequality
    for _ in range(100):
        excess = -p * math.log(q) - (1 - p) * math.log(1 - q) - entropy - allowed
        if excess <= 1e-9 * allowed + 1e-15:
            break
        q -= excess * q * (1 - q) / (q - p)
    return q
