"""Open users' files, plain or compressed."""

import codecs
import io
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from tree_sim.errors import InputError

PathName = str | PathLike[str]

_BUFFER = 2**20


def as_paths(given: PathName | Iterable[PathName] | None) -> list[Path]:
    """Of a setting that takes one file or several."""
    return [Path(each) for each in ([given] if isinstance(given, str | PathLike) else given or [])]


class _Reported(io.RawIOBase):
    """Makes a message of a failure to read, for which each decompressor has its own exceptions."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._file.readinto(buffer))  # type: ignore[attr-defined]
        except Exception as error:
            raise _unreadable(self._path, error) from None


def _unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or f"it is corrupt or cut short ({error})"
    return InputError(f"{path}: cannot be read: {cause}")


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        try:
            # xopen would trust a name before the content, so it is not told the name.
            descriptor = stack.enter_context(path.open("rb", buffering=0)).fileno()
            nameless = stack.enter_context(open(descriptor, "rb", closefd=False))
            file = stack.enter_context(xopen(nameless, "rb", threads=0))
        except OSError as error:
            raise _unreadable(path, error) from None
        yield io.BufferedReader(_Reported(path, file), _BUFFER)


@contextmanager
def read_to_the_end(content: Iterator[object]) -> Iterator[None]:
    """A compressed file's checksum is at its end. Damage until then passes for a wrong format."""
    try:
        yield
    except InputError:
        deque(content, maxlen=0)
        raise
    deque(content, maxlen=0)


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Lines with their ends, counted from 1, without a leading byte-order mark."""
    with open_bytes(path) as file:
        first = file.readline().removeprefix(codecs.BOM_UTF8)
        # Where lines end in a bare CR, the first "line" is the whole file.
        yield from enumerate(chain(first.splitlines(keepends=True), file), start=1)


def text_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Lines with any line ends, counted from 1, without white space around them."""
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
        yield from enumerate(map(str.strip, text), start=1)


def read_text(path: Path) -> str:
    with open_bytes(path) as file:
        content = file.read()
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
