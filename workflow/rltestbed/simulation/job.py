"""One job: all that its runs depend on, and the name that follows from it. Imports no Numba."""

from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.core.digests import digest, module_digest, own_digest
from rltestbed.core.plugins import code_of, file_of
from rltestbed.environments.environment import Environment, Mdp
from rltestbed.environments.stages import staged
from rltestbed.environments.table import Table

EVERY_STEP_UP_TO = 5000
PATH_PAIRS, PATH_RUNS = (16, 100)  # Q-values are followed through time in MDPs this small, in this many runs a job


@lru_cache(maxsize=32)
def _recorded_times(length: int) -> np.ndarray:
    if length <= EVERY_STEP_UP_TO:
        return np.arange(1, length + 1)
    evenly = np.arange(1, 1001) * length // 1000
    return np.union1d(evenly, np.geomspace(1, length, 500).round().astype(np.int64))


@dataclass(frozen=True)
class Protocol:
    """How an experiment's jobs run and what they record."""

    length: int  # steps or episodes
    episodic: bool
    discount: float
    cut_off: int
    runs: int
    final_fraction: float
    record_runs: int
    horizon: int = 0  # the step at which each episode ends at the latest, if there is one

    @property
    def final_start(self) -> int:
        """The last time before the final fraction."""
        return self.length - max(round(self.final_fraction * self.length), 1)

    def recorded_times(self) -> np.ndarray:
        return _recorded_times(self.length)

    def path_times(self, pairs: int) -> list[int]:
        if pairs > PATH_PAIRS:
            return []
        return np.unique(np.geomspace(1, self.length, 100).round().astype(np.int64)).tolist()


@dataclass(frozen=True, eq=False)
class Setup:
    """An agent in an environment. With a seed, it makes a job."""

    environment: Environment
    agent: Agent
    protocol: Protocol
    compiled: bool = True

    @property
    def table(self) -> Table:
        """The MDP that the agent has to solve."""
        assert isinstance(self.environment, Mdp)
        table, horizon = self.environment.table, self.protocol.horizon
        return staged(table, horizon) if horizon else table

    @cached_property
    def code(self) -> str:
        """A fingerprint of the code that can affect the runs. An MDP's own code acts only through its table."""
        modules = ("rltestbed.simulation.runfile", f"rltestbed.simulation.{'td' if self.agent.learner else 'bandit'}")
        parts = self._compiled_parts()
        runner = own_digest("rltestbed.simulation.run")  # it imports both loops, and a job depends on one
        return digest([*map(module_digest, modules), runner], [code_of(type(part)) for part in parts])

    @cached_property
    def identity(self) -> str:
        environment = self.environment
        problem = environment.table.digest if isinstance(environment, Mdp) else self.environment_settings()
        return digest(self.code, problem, self.agent_settings(), repr(self.agent.memory()), asdict(self.protocol))

    def plugin_files(self) -> list[str]:
        """The users' files whose code is compiled into this setup's loop."""
        return sorted({file for part in self._compiled_parts() if (file := file_of(type(part)))})

    def _compiled_parts(self) -> tuple:
        return self.agent.rule, self.agent.learner or self.environment

    def environment_settings(self, exclude: set[str] | None = None) -> dict[str, Any]:
        environment = self.environment
        table = {"table_digest": environment.table.digest} if isinstance(environment, Mdp) else {}
        return {"kind": environment.name, **environment.model_dump(mode="json", exclude=exclude), **table}

    def agent_settings(self) -> dict[str, Any]:
        settings = self.agent.settings()
        return {key: value.model_dump() if hasattr(value, "model_dump") else value for key, value in settings.items()}


@dataclass(frozen=True, eq=False)
class Job:
    setup: Setup
    seed: int

    @property
    def file_name(self) -> str:
        return f"seed{self.seed}-{self.setup.identity}.parquet"
