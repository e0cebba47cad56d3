"""Shortens Numba's pages about an error to its innermost cause, and its first mention of a user's file."""

import re
from pathlib import Path

from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import is_users_file

ADVICE = "To run it as plain Python, set compiled: false."


def explained(error: Exception, users_files: list[str]) -> StudyError:
    text = re.sub(r"\x1b\[[0-9;]*m|(?<=\w)#\d+", "", str(error))
    innermost = re.split(r"Failed in \w+ mode pipeline.*\n", text)[-1]
    cause = re.sub(r"^\s*- Resolution failure.*\n", "", innermost).strip().splitlines()[0]
    if cause.startswith("No implementation") and (call := re.search(r">>> (.*)", innermost)):
        hint = "Read a Schedule with .at(state.t)." if "Schedule" in call[1] else "Check the types."
        cause = f"there is no {call[1]}. {hint}"
    cause = cause if cause.endswith((".", "?")) else f"{cause}."
    for file, line in re.findall(r'File "(.+?)", line (\d+)', text):
        if found := next(filter(is_users_file, [file, str(Path(file).resolve())]), None):
            return StudyError(f"{found}, line {line}: this cannot be compiled: {cause} {ADVICE}")
    if cause.startswith(("there is no", "Can't unify", "Cannot")):
        cause += " `choose` and `act` return an integer, and `bootstrap` or `reward` a number."
    return StudyError(f"{' or '.join(users_files)}: this cannot be compiled: {cause} {ADVICE}")
