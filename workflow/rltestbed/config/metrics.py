"""The metrics: what each is called, which way is better, and which experiments have it."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    curve_title: str = ""
    sign: int = 1  # -1 where less is better
    is_share: bool = False


METRICS = {
    "return": Metric("Return per episode", "Return of the episode"),
    "final_return": Metric("Final return"),
    "reward": Metric("Reward per step", "Reward"),
    "final_reward": Metric("Final reward"),
    "mean_reward": Metric("Reward per step so far", "Reward per step so far"),
    "regret": Metric("Regret", "Total regret", sign=-1),
    "optimal_action": Metric("Optimal actions", "Optimal actions", is_share=True),
    "final_optimal_action": Metric("Final optimal actions", is_share=True),
    "optimal_first_action": Metric("Optimal first actions", "Optimal first actions", is_share=True),
    "q_error": Metric("Distance from Q*", "RMS distance from Q*", sign=-1),
    "greedy_value": Metric("Greedy policy's value"),
    "greedy_ends": Metric("Greedy policy ends", is_share=True),
}
