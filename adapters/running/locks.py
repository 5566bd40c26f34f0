"""Keep two runs from writing to one place."""

import errno
import fcntl
import os
import secrets
import socket
from pathlib import Path
from typing import BinaryIO

from tree_sim.errors import InputError

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


def take_lock(lock: BinaryIO, target: Path) -> None:
    """Hold a file, open for appending, until it is removed or this process dies; or refuse."""
    path = Path(lock.name)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            if rival := _earlier_claim(lock):
                raise InputError(
                    f"{target}: another run is writing there ({rival}). This file system has no "
                    f"locks, so if that run was killed, remove {path.parent}"
                ) from None
        held = os.path.samestat(os.fstat(lock.fileno()), path.stat())
    except (BlockingIOError, FileNotFoundError):
        held = False
    if not held:
        raise InputError(f"{target}: another run is writing there")


def _earlier_claim(lock: BinaryIO) -> str | None:
    """Sign the file, and name a process that signed it before and may still be running."""
    here = socket.gethostname()
    claim = f"{secrets.token_hex(8)} {os.getpid()} {here}\n".encode()
    lock.write(claim)
    lock.seek(0)
    for line in lock.read().partition(claim)[0].decode(errors="replace").splitlines():
        process, _, host = line.partition(" ")[2].partition(" ")
        if process.isdigit() and (host != here or _is_running(int(process))):
            return f"process {process} on {host}"
    return None


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return error.errno != errno.ESRCH
    return True
