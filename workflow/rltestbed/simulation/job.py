"""One job: all that its runs depend on, and the name that follows from it. Imports no Numba."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from rltestbed.agents.algorithm import Algorithm, Problem
from rltestbed.agents.function import FunctionAgent
from rltestbed.agents.schedule import Schedule
from rltestbed.core.digests import digest
from rltestbed.core.identity import identity_of
from rltestbed.core.plugins import files_of
from rltestbed.core.records import Records
from rltestbed.core.values import Values
from rltestbed.environments.environment import Bandit, Environment, Mdp
from rltestbed.environments.stages import staged
from rltestbed.environments.table import Table
from rltestbed.simulation.problem import problem_of
from rltestbed.simulation.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Setup:
    """An agent in an environment. With a seed, it makes a job."""

    environment: Environment
    agent: Algorithm
    protocol: Protocol
    compiled: bool = True  # which changes no number

    @cached_property
    def problem(self) -> Problem:
        return problem_of(self.environment, self.protocol)

    @property
    def table(self) -> Table:
        """The MDP that the agent has to solve."""
        assert isinstance(self.environment, Mdp)
        table, horizon = self.environment.table, self.protocol.horizon
        return staged(table, horizon) if horizon else table

    @cached_property
    def memory_bytes(self) -> int:
        """Of one run."""
        return Records(object, self.agent.first_memory(self.problem)).nbytes

    @cached_property
    def code(self) -> str:
        """A fingerprint of the code that can affect the runs."""
        unused = ["mdp" if isinstance(self.environment, Bandit) else "bandit"]
        unused += [] if isinstance(self.agent, FunctionAgent) else ["functions"]
        without = [f"rltestbed.simulation.{module}" for module in unused]
        return identity_of("rltestbed.simulation.run:run_job", Job, Setup, Protocol, *self.parts, without=without)

    @cached_property
    def identity(self) -> str:
        environment, settings = self.environment, self.agent_settings()
        if isinstance(self.agent, FunctionAgent):  # it takes any value, and its states are numbered by their names
            settings = {key: Values([value]).digest for key, value in settings.items() if key != "python"}
            if isinstance(environment, Mdp):
                settings[""] = environment.table.states, environment.table.actions, environment.state_count()
        return digest(self.code, environment.identity(), settings, asdict(self.protocol))

    @property
    def parts(self) -> list[Any]:
        """The objects whose code runs in a job. An MDP's own code acts only through its table."""
        return [self.agent, self.environment] if isinstance(self.environment, Bandit) else [self.agent]

    def plugin_files(self) -> list[str]:
        """The users' files whose code runs in this setup's jobs."""
        return files_of(*self.agent.parts(), *map(type, self.parts))

    def agent_settings(self) -> dict[str, Any]:
        settings = self.agent.settings()
        return {key: value.model_dump() if isinstance(value, Schedule) else value for key, value in settings.items()}


@dataclass(frozen=True, eq=False)
class Job:
    setup: Setup
    seed: int

    @property
    def file_name(self) -> str:
        return f"seed{self.seed}-{self.setup.identity}.parquet"
