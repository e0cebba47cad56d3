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


def run_metrics(is_mdp: bool, episodic: bool) -> list[str]:
    """The first is the one by which agents are ranked."""
    names = ["reward", "final_reward", "optimal_action", "final_optimal_action"]
    if episodic:
        return ["return", "final_return", *names, "optimal_first_action", "q_error", "greedy_value", "greedy_ends"]
    return [*names, "q_error", "greedy_value"] if is_mdp else [*names, "regret"]


def curve_metrics(is_mdp: bool, episodic: bool) -> list[str]:
    if episodic:
        return ["return", "optimal_first_action", "q_error", "optimal_action", "reward"]
    return ["mean_reward", "optimal_action", "q_error", "reward"] if is_mdp else ["reward", "optimal_action", "regret"]


def reference_names(is_mdp: bool, episodic: bool) -> list[str]:
    """The exact quantities that belong to the problem, rather than to an agent."""
    if not is_mdp:
        return ["best_reward", "best_final_reward", "random_reward", "lai_robbins_rate"]
    return [
        "optimal_value",
        "random_value",
        *(f"{who}_{'return' if episodic else 'reward'}" for who in ("best", "random")),
    ]
