"""Any problem as a Gymnasium environment."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Algorithm
from rltestbed.api.arguments import plain
from rltestbed.config.build import build_environment
from rltestbed.config.components import known_components
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import blaming_plugins, files_of
from rltestbed.core.settings import Count, Natural, Settings
from rltestbed.environments.environment import Bandit, Environment, Mdp
from rltestbed.simulation import mdp_world
from rltestbed.simulation.arena import Batch
from rltestbed.simulation.bandit import BanditArena
from rltestbed.simulation.batch import blank_run, seed_streams
from rltestbed.simulation.curves import empty_points
from rltestbed.simulation.gym_env import TabularEnv
from rltestbed.simulation.job import Job, Protocol, Setup
from rltestbed.simulation.numbering import numbering_of


class _Options(Settings):
    seed: Natural
    horizon: Count | None = None
    max_episode_steps: Count | None = None


def make(
    environment: dict[str, Any],
    seed: int = 0,
    *,
    horizon: int | None = None,
    max_episode_steps: int | None = None,
    plugins: Iterable = (),
) -> TabularEnv:
    """The environment that a function gets in a study, in the first run of this seed, but with no end to the run."""
    options = _Options.parse(plain({"seed": seed, "horizon": horizon, "max_episode_steps": max_episode_steps}))
    if not isinstance(environment, dict):
        raise StudyError('the environment must be a mapping as in a config, such as {"kind": "river_swim"}')
    with blaming_plugins():
        built = build_environment(plain(environment, is_problem=True), known_components(plugins))
    if isinstance(built, Bandit) and (horizon or max_episode_steps):
        raise StudyError("horizon and max_episode_steps apply to MDPs only, and this is a bandit")
    limit = options.horizon or options.max_episode_steps or (built.episode_limit() if isinstance(built, Mdp) else 0)
    protocol = Protocol(2**62, isinstance(built, Mdp), 1.0, limit, 1, 1.0, 0, options.horizon or 0)
    kind = _Replay if isinstance(built, Bandit) and not built.pulls_are_independent() else _OpenEnv
    return kind(built, protocol, options.seed)


class _OpenEnv(TabularEnv):
    """A seed given to `reset` restarts the noise and the outcomes. A bandit keeps the means that it was made with."""

    def __init__(self, environment: Environment, protocol: Protocol, seed: int) -> None:
        self._job, self._arena, files = Job(Setup(environment, Algorithm(), protocol), seed), None, []
        if isinstance(environment, Mdp):
            world = mdp_world.world_of(
                environment.table, protocol, *mdp_world.lay_out(environment.table, protocol.horizon), 1, False
            )
            fields = mdp_world.run_fields(world)
        else:
            assert isinstance(environment, Bandit)
            self._arena, files = BanditArena(self._job, environment), files_of(type(environment))
            world, fields = self._arena.world, self._arena.run_fields
        self._runs = blank_run(fields).repeated(1)
        self._first = self._runs.data.copy()
        parts = {"world": world, "runs": self._runs, "points": empty_points(np.ones(1, int), 8)}
        super().__init__(numbering_of(environment, protocol.horizon), parts, files, compiled=True)
        self._begin(seed)
        self.action_space.seed(seed)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict]:
        if seed is not None:
            self._begin(seed)
        return super().reset(seed=seed)

    def _begin(self, seed: int) -> None:
        self._runs.data[:], self._result["t"][:] = self._first, 0
        seed_streams(self._runs, np.random.PCG64([seed, 0]))
        if self._arena:
            bandit, batch = self._arena.bandit, Batch(0, self._runs, {})
            arena = BanditArena(self._job, bandit)
            arena.start(batch)
            stops = sorted(t for t in arena.pauses(batch) if t > 0)

            def pause(t: int) -> float:
                arena.pause(batch, t, None)
                return next((each for each in stops if each > t), np.inf)

            self.pause, self.next_pause = pause, next(iter(stops), np.inf)


class _Replay(_OpenEnv):
    """Recorded rewards run out."""

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        assert self._arena
        self._arena.bandit.check_length(int(self._result["t"][0]) + 1)
        return super().step(action)
