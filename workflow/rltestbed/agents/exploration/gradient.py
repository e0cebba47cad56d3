from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import PositiveSchedule
from rltestbed.agents.state import State
from rltestbed.core.choice import largest, normalise, sample, total
from rltestbed.core.exponential import exp
from rltestbed.core.random import Random


class Gradient(Rule):
    """Softmax over preferences that climb the reward's gradient (Sutton and Barto, section 2.8)."""

    name = "gradient"
    bandits_only = True
    takes_estimator = False
    reads_estimates = False
    step_size: PositiveSchedule
    baseline: bool = True

    def per_action(self) -> dict[str, float]:
        return {"preference": 0.0, "weight": 1.0}  # exp(preference), up to a common factor

    def per_state(self) -> dict[str, float]:
        return {"mean_reward": 0.0}

    def choose(self, state: State, rng: Random) -> int:
        return sample(state.weight, total(state.weight), rng)

    def probabilities(self, state: State) -> None:
        normalise(state.weight, state.score)  # equation 2.11

    def after_update(self, state: State, action: int, reward: float) -> None:
        pulls = state.t - 1
        if self.baseline:
            state.mean_reward += (reward - state.mean_reward) / pulls
        push = self.step_size.at(pulls) * (reward - state.mean_reward)
        self.probabilities(state)
        for a in range(state.k):
            state.preference[a] += push * ((a == action) - state.score[a])  # equation 2.12
        top = largest(state.preference)
        for a in range(state.k):
            state.weight[a] = exp(state.preference[a] - top)
