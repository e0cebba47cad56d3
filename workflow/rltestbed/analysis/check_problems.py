"""The small problems on which users' learners and algorithms are tested. All have three actions, to compile once."""

from typing import Any, ClassVar

from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Outcome

Moves = dict[str, list[tuple[str | None, float]]]  # each action's next state and reward. None ends the episode


class CheckProblem(Mdp):
    """Episodes start anywhere. With chance `slip`, an action leads where the one before it would have."""

    moves: ClassVar[Moves]
    slip: float = 0.0
    noise: float = 0.0

    def starts(self) -> dict[object, float]:
        return dict.fromkeys(self.moves, 1 / len(self.moves))

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        moves = self.moves[state]
        return {
            action: [Outcome(to, 1 - self.slip, reward, self.noise), Outcome(moves[action - 1][0], self.slip, reward)]
            for action, (to, reward) in enumerate(moves)
        }


class Loops(CheckProblem):
    """No value is near 0, those of `c` are all negative, and the best action's number differs from state to state."""

    moves: ClassVar[Moves] = {
        "a": [("b", 1.5), ("c", 2.5), (None, -1.25)],
        "b": [(None, 0.75), ("a", -2.0), ("d", 3.0)],
        "c": [(None, -4.5), (None, -2.25), ("c", -3.0)],
        "d": [(None, 4.5), ("b", -1.75), ("d", -1.0)],
    }


class Ladder(CheckProblem):
    """It has no loops and pays between 0 and 1, so it suits any discount and the usual reward scale."""

    moves: ClassVar[Moves] = {
        "a": [("b", 0.2), (None, 0.4), (None, 0.1)],
        "b": [(None, 0.1), (None, 0.4), ("c", 0.2)],
        "c": [(None, 0.45), ("d", 0.1), (None, 0.2)],
        "d": [(None, 0.25), (None, 1.0), (None, 0.5)],
    }
