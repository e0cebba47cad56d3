"""The one exception that users see as a message, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class StudyError(ValueError):
    """Something that the user can mend: a config, a plug-in, a file. `keys` lead to it in the config."""

    def __init__(self, message: str, *keys: object) -> None:
        super().__init__(message, *keys)
        self.message, self.keys = message, keys

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.keys))}: {self.message}" if self.keys else self.message


def suggest(word: object, choices: Iterable[str]) -> str:
    """A hint that names the nearest valid choice, or else lists the choices."""
    choices = list(choices)
    spelling = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(str(word).lower(), spelling, n=1):
        return f"Did you mean '{spelling[nearest[0]]}'?"
    return f"Choose from: {', '.join(choices[:20]) or 'nothing'}{', ...' if len(choices) > 20 else ''}."


def unrepeatable(culprits: Iterable[str], cure: str = "Draw from `rng`, not from np.random or random.") -> StudyError:
    """The error for users' code that gives other numbers from the same seed."""
    return StudyError(f"{' or '.join(culprits)}: a run does not repeat. {cure}")


@contextmanager
def under(*keys: object) -> Iterator[None]:
    """Say under which keys of the config an error from this block belongs."""
    try:
        yield
    except StudyError as error:
        raise StudyError(error.message, *keys, *error.keys) from None
