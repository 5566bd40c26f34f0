"""An aligner's version, and checksums of what it runs, by which a change is noticed."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ..writers.names import safe_names
from .aligners import PRESETS, Aligner, Command

# Packages install these as scripts, which can stay the same while the program behind changes.
_WRAPPED = {"mafft", "kalign", "lastal", "lastdb", "minimap2"}
# All of these answer to --version. What another program would make of it is not known.
_KNOWN = {preset.commands[0][0] for preset in PRESETS.values()} | _WRAPPED
_VERSION_LINE = re.compile(r".*?(?:\d\.\d|\d{4}).*?(?=\. [A-Z]|$)", re.M)
_VERSION_SECONDS = 60
_DIGITS = 12


def checksums(aligner: Aligner) -> dict[str, str]:
    """Of each program and file that its commands name, and of the version that it reports."""
    words = [word.rpartition("=")[2] for command in aligner.commands for word in command]
    names = safe_names([Path(word).name for word in words], keep_dots=True)
    found = {}
    for name, word in zip(names, words, strict=True):
        with suppress(OSError, ValueError):
            # Commands run in a scratch folder, so only an absolute path names a lasting file.
            path = Path(word if "/" in word else shutil.which(word) or "")
            if path.is_absolute() and not word.startswith(("/dev/", "/proc/")) and path.is_file():
                status = path.stat()
                found[name] = _of_file(path, status.st_size, status.st_ctime_ns, status.st_ino)
    program = aligner.commands[-1][0]
    command = aligner.version or ((program, "--version") if program in _WRAPPED else None)
    if command:
        with suppress(OSError, subprocess.TimeoutExpired):
            found["--version"] = hashlib.sha256(_output(command)).hexdigest()[:_DIGITS]
    return found


def version_of(aligner: Aligner) -> str:
    """As it reports it; empty if there is no way to ask."""
    known = [(own[0], "--version") for own in aligner.commands if Path(own[0]).name in _KNOWN]
    with suppress(OSError, subprocess.TimeoutExpired, IndexError):
        text = _output(aligner.version or known[-1]).decode(errors="replace").strip()
        return " ".join((_VERSION_LINE.findall(text) or text.splitlines())[0].split())[:100]
    return ""


@lru_cache(maxsize=256)
def _of_file(path: Path, *_signs_of_change: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]


def _output(command: Command) -> bytes:
    with tempfile.TemporaryDirectory(prefix="evolstm-") as folder:
        done = subprocess.run(
            command, input=b"", capture_output=True, cwd=folder, timeout=_VERSION_SECONDS
        )
    return done.stdout + done.stderr


def unchanged(before: dict[str, str], after: dict[str, str]) -> str:
    """As a cell of the table. A file that the run itself changed, such as a log, is left out."""
    return " ".join(f"{name}:{value}" for name, value in before.items() if after.get(name) == value)


def differing(cell: str, now: dict[str, str]) -> list[str]:
    """The names in a cell that have another checksum now."""
    then = (item.partition(":") for item in cell.split())
    return [name for name, _, value in then if now.get(name, value) != value]
