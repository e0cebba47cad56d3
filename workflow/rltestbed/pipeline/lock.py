"""One run at a time writes to an output folder."""

import errno
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from rltestbed.core.errors import StudyError
from rltestbed.pipeline.receipts import STATE

NO_LOCKS = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP


def take_lock(root: Path) -> BaseFileLock:
    """The system frees its own locks when their process dies. Where it has none, a file stands in for one."""
    (root / STATE).mkdir(parents=True, exist_ok=True)
    busy = f"another run is writing to {root}. Wait for it to end."
    lock: BaseFileLock = FileLock(root / STATE / "lock", thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
        return lock
    except Timeout:
        raise StudyError(busy) from None
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
    lock = SoftFileLock(root / STATE / "running", thread_local=False)
    try:
        lock.acquire(blocking=False)
        return lock
    except Timeout:
        raise StudyError(f"{busy} If it was killed, delete {lock.lock_file} and run again.") from None
