"""rlberry-scool's UCBVI, for an interpreter of its own. Reads a task as JSON, and prints its time and regrets."""

import json
import sys
import time

import numpy as np
from rlberry.envs import FiniteMDP
from rlberry_scool.agents import UCBVIAgent


class RecordedMdp(FiniteMDP):
    def step(self, action: int) -> tuple:
        pairs.append(2 * self.state + action)
        return super().step(action)


task, seconds, regrets = json.load(sys.stdin), [], []
horizon, gap = task["horizon"], np.array(task["gap"])
for seed in range(task["runs"]):  # the first compiles
    pairs: list[int] = []
    world = RecordedMdp(np.array(task["reward"]), np.array(task["chances"]), 0)
    agent = UCBVIAgent(world, horizon=horizon, seeder=seed, copy_env=False)
    agent.set_writer(None)  # its log would slow it
    started = time.perf_counter()
    agent.fit(task["steps"] // horizon)
    seconds.append(time.perf_counter() - started)
    regrets.append(gap[np.arange(horizon), np.reshape(pairs, (-1, horizon))].sum())
print(json.dumps([1e9 * min(seconds) / task["steps"], regrets]))
