"""Stops C code from replacing the user's files, which Python cannot see it do. It needs Linux 6.2 or later."""

import ctypes
import os
import struct
import sys
from pathlib import Path

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # system calls, with these numbers on x86-64 and Arm
MOVE, TRUNCATE = 1 << 13, 1 << 14  # rights. Any ruleset forbids moving a file between folders, unless it grants that
PATH_BENEATH, SET_NO_NEW_PRIVS = 1, 38


def forbid_truncating_outside(folder: Path) -> None:
    """For the calling thread and those that it starts, for as long as they live."""
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    if (ruleset := libc.syscall(CREATE_RULESET, struct.pack("Q", MOVE | TRUNCATE), ctypes.c_size_t(8), 0)) < 0:
        return
    for path, rights in ("/", MOVE), ("/dev", TRUNCATE), (folder, TRUNCATE):  # shared memory is under /dev
        descriptor = os.open(path, os.O_PATH)
        libc.syscall(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    libc.prctl(SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    libc.syscall(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
