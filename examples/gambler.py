"""A new environment: the gambler's problem (Sutton and Barto, example 4.3).

Its values and policy, as in the book's figure 4.3, need no agent:

    rltestbed solve examples/gambler.yaml goal=100 --plot gambler.png
"""

from pydantic import Field

from rltestbed import Mdp, Outcome


class Gambler(Mdp):
    name = "gambler"
    goal: int = Field(8, ge=2)
    heads: float = Field(0.4, ge=0, le=1)

    def starts(self) -> dict:
        return {self.goal // 2: 1.0}

    def actions(self, capital: int) -> dict:
        stakes = range(1, min(capital, self.goal - capital) + 1)
        return {
            stake: [self.toss(capital + stake, self.heads), self.toss(capital - stake, 1 - self.heads)]
            for stake in stakes
        }

    def toss(self, capital: int, chance: float) -> Outcome:
        over = capital in (0, self.goal)
        return Outcome(to=None if over else capital, probability=chance, reward=capital == self.goal)
