"""The metrics and the exact references: what each is called, which way is better, and in what units it is."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    unit: Literal["share", "reward", "return", "regret", "length", "error", "value"]
    title: str
    curve_title: str = ""
    sign: int = 1  # -1 where less is better

    @property
    def is_share(self) -> bool:
        return self.unit == "share"


METRICS = {
    "return": Metric("return", "Return per episode", "Return of the episode"),
    "final_return": Metric("return", "Final return"),
    "reward": Metric("reward", "Reward per step", "Reward"),
    "final_reward": Metric("reward", "Final reward"),
    "mean_reward": Metric("reward", "Reward per step so far", "Reward per step so far"),
    "regret": Metric("regret", "Regret", "Total regret", sign=-1),
    "episode_length": Metric("length", "Steps per episode", "Steps in the episode", sign=-1),
    "optimal_action": Metric("share", "Optimal actions", "Optimal actions"),
    "final_optimal_action": Metric("share", "Final optimal actions"),
    "optimal_first_action": Metric("share", "Optimal first actions", "Optimal first actions"),
    "q_error": Metric("error", "Distance from Q*", "RMS distance from Q*", sign=-1),
    "mean_q_error": Metric("error", "Mean distance from Q*", sign=-1),
    "greedy_value": Metric("value", "Greedy policy's value"),
    "greedy_ends": Metric("share", "Greedy policy ends"),
}

REFERENCES = {
    "best_reward": "The best possible reward per step",
    "best_final_reward": "The best possible final reward",
    "random_reward": "The reward per step of random play",
    "best_return": "The best possible return",
    "random_return": "The return of random play",
    "optimal_value": "The optimal value",
    "random_value": "The value of random play",
    "lai_robbins_rate": "The Lai-Robbins rate",
}
